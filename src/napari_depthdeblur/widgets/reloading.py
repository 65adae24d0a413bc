"""Offer to reload a photo that napari's own reader left unrotated or reduced to 8 bits."""

from functools import partial
from weakref import WeakKeyDictionary

import numpy as np
from napari.types import FullLayerData

from .. import io
from .jobs import JobRunner, create_job
from .layer_data import convert_for_display
from .open_actions import add_layers
from .session import Session
from .state import PhotoState
from .transforms import LazyFrame
from .work_layers import build_work_layers


class ReaderCheck:
    """Compares each photo that napari read with its file, once, in a worker."""

    def __init__(self, session: Session) -> None:
        self._warnings: WeakKeyDictionary[PhotoState, str] = WeakKeyDictionary()
        self.runner = JobRunner(lambda: None, lambda _: session.notify_change())

    def get_warning(self, state: PhotoState) -> str:
        """Return how the layer differs from its file; "" if it does not, or until the check has ended."""
        if state not in self._warnings and not self.runner.is_busy:
            photo, self._warnings[state] = state.photo, ""
            if photo.source.path and photo.ndim == 2 and not photo.multiscale:
                job = create_job("Checking", partial(_compare_with_file, LazyFrame(photo.data), state))
                self.runner.start(job, partial(self._warnings.__setitem__, state))
        return self._warnings.get(state, "")


def reload_photo(session: Session) -> None:
    """Replace the current photo's layer. Its annotations carry over unless the orientation changes."""
    old = session.state

    def replace_layer(layers: list[FullLayerData]) -> None:
        image, options, _ = layers[0]
        options |= {"scale": old.photo.scale, "translate": old.photo.translate}
        is_aligned = image.dtype != old.photo.dtype and image.shape[:2] == old.photo.data.shape[:2]
        old.show_view("before")
        session.viewer.layers.remove(old.photo)
        state = add_layers(session, layers)
        if is_aligned:
            state.annotations = old.annotations
        session.select_photo(state)

    job = create_job("Reloading", lambda: build_work_layers(io.Work(old.read_source(), None, old.settings)))
    session.start_job(job, replace_layer, old)


def _compare_with_file(frame: LazyFrame, state: PhotoState) -> str:
    image, expected = frame.read(), convert_for_display(state.read_source().image)
    if not expected.size or np.array_equal(image, expected):
        return ""
    if image.itemsize < expected.itemsize:
        return (
            f"napari's reader reduced this photo from {8 * expected.itemsize} bits to {8 * image.itemsize}."
        )
    return "napari's reader shows this photo rotated, or in the wrong colours."
