"""What one viewer's docks share: its photos, the current one, and the running job."""

import inspect
from collections.abc import Callable
from typing import Protocol
from weakref import WeakValueDictionary

from napari import Viewer
from napari.layers import Image, Labels, Layer
from qtpy.QtCore import QTimer

from ..errors import InputError
from ..steps import Step
from .annotations import DRAWING_MODES, create_annotation
from .jobs import Job, JobRunner
from .output_layers import ROLE
from .run import Run, get_adjustments, store_result
from .source_file import create_source_reader
from .state import PhotoState
from .transforms import Frame, get_full_region
from .window import CloseGuard, CompareKeyFilter, get_canvas, get_main_window
from .work_layers import WORK_PART, WorkPart

_sessions: WeakValueDictionary[int, Session] = WeakValueDictionary()


class Observer(Protocol):
    def refresh(self) -> None: ...
    def refresh_status(self) -> None: ...


def get_session(viewer: Viewer) -> Session:
    viewer = inspect.unwrap(viewer)  # Plugins get a proxy, whose layers cannot be compared with `is`.
    return _sessions.get(id(viewer)) or _sessions.setdefault(id(viewer), Session(viewer))


class Session:
    """It lives as long as the viewer, so closing the docks loses nothing.

    `message` is the outcome of the last action. It is cleared when the photo, frame or view changes.
    """

    def __init__(self, viewer: Viewer) -> None:
        self.viewer, self.window = viewer, get_main_window(viewer)
        self.states: dict[Image, PhotoState] = {}
        self.current: PhotoState | None = None
        self.observers: list[Observer] = []
        self.runner = JobRunner(self.notify_progress, self._on_job_end)
        self.message, self.message_is_error = "", False
        self._job_state: PhotoState | None = None
        self._frame: Frame = ()
        for layer in viewer.layers:
            self._on_layer_added(layer)
        # napari holds methods weakly and functions strongly, so the lambdas keep the session alive.
        viewer.layers.events.inserted.connect(
            lambda event: self._on_layer_added(event.value), position="last"
        )
        viewer.layers.events.removed.connect(
            lambda event: self._on_layer_removed(event.value), position="last"
        )
        viewer.dims.events.point.connect(self._on_slider_moved)
        # napari frees a removed layer's OpenGL objects in the current context. After a repaint that is the
        # window's, not the canvas's, and a later draw then crashes Mesa's drivers.
        viewer.layers.events.removing.connect(lambda: get_canvas(viewer).makeCurrent())
        CompareKeyFilter(self.window, self.toggle_comparison)
        CloseGuard(self.window, lambda: [s.photo.name for s in self.photos if s.has_unsaved_changes()])

    @property
    def photos(self) -> list[PhotoState]:
        """The states of all Image layers, except those that serve as a depth prior."""
        priors = [state.annotations.get("depth prior") for state in self.states.values()]
        return [state for photo, state in self.states.items() if photo not in priors]

    @property
    def state(self) -> PhotoState:
        if self.current is None:
            raise InputError("Open a photo first.")
        return self.current

    def notify_change(self) -> None:
        for observer in self.observers:
            observer.refresh()

    def notify_progress(self) -> None:
        for observer in self.observers:
            observer.refresh_status()

    def set_message(self, message: str, is_error: bool = False) -> None:
        self.message, self.message_is_error = message, is_error

    def select_photo(self, state: PhotoState) -> None:
        """Show only this photo's layers, at the top of the layer list, and fit it to the canvas."""
        self._set_current(state)
        layers = self.viewer.layers
        overlays = sorted(layers.index(layer) for layer in state.layers[1:] if layer in layers)
        layers.move_multiple([layers.index(state.photo), *overlays], len(layers))
        self.viewer.fit_to_view(layers=[state.photo])
        self.show_view(state.requested_view)

    def show_view(self, view: str) -> None:
        self._hide_other_photos()
        self.state.show_view(view)
        self.set_message("")
        self.notify_change()

    def start_drawing(self, role: str, mode: str = "") -> Layer:
        """Show the annotation with this role, creating it if necessary, and activate its tool."""
        state = self.state
        if role not in state.annotations:
            layer = create_annotation(role, state.photo)
            if role != "scribbles":  # Any Labels layer without a role can serve as scribbles.
                layer.metadata[ROLE] = role
            state.set_annotation(role, layer)
            self.viewer.add_layer(layer)
        self.show_view(role)
        state.annotations[role].mode = mode or DRAWING_MODES[role]
        return state.annotations[role]

    def toggle_comparison(self) -> None:
        if self.current is not None and self.current.run is not None:
            self.show_view("before" if "restored" in self.current.view_roles else "restored")

    def start_job[T](
        self, job: Job[T], on_success: Callable[[T], str | None], state: PhotoState | None = None
    ) -> None:
        """Run `job`. `on_success` may return a message. Removing the photo of `state` stops the job."""
        self._job_state = state
        self.set_message("")
        self.runner.start(job, lambda value: self.set_message(on_success(value) or ""))
        self.runner.step = Step("Starting", 0)
        self.notify_change()

    def stop_job(self, message: str = "Stopped.") -> None:
        if self.runner.is_busy:
            self.runner.stop()
            self.set_message(message)
            self._on_job_end("")

    def _on_job_end(self, error: str) -> None:
        self._job_state = None
        for state in list(self.states.values()):
            state.outputs.remove("preview")
        if error:
            self.set_message(error, is_error=True)
        self.notify_change()

    def _set_current(self, state: PhotoState | None) -> None:
        self.current, self._frame = state, state.frame if state else ()
        self.set_message("")

    def _hide_other_photos(self) -> None:
        own_layers = self.state.layers
        for layer in (layer for state in self.states.values() for layer in state.layers):
            if layer.visible and layer not in own_layers:
                layer.visible = False

    def _on_slider_moved(self) -> None:
        if self.current is not None and self.current.frame != self._frame:
            self._set_current(self.current)
            self.current.update_visibility()
            self.notify_change()

    def _on_layer_added(self, layer: Layer) -> None:
        """A new image becomes the current photo, and unused labels of its size become its scribbles."""
        part: WorkPart | None = layer.metadata.pop(WORK_PART, None)
        if isinstance(layer, Image) and ROLE not in layer.metadata:
            read_source = create_source_reader(layer) if part is None else lambda: part.work.photo
            self.states[layer] = PhotoState(self.viewer, layer, read_source)
            self._set_current(self.states[layer])
            if self.observers:
                self._hide_other_photos()
        if (state := self.current) is not None and part is not None:
            _load_work_part(state, layer, part)
        elif state is not None and state.scribbles is None and can_hold_scribbles(layer):
            is_unused = all(other.scribbles is not layer for other in self.states.values())
            if is_unused and get_full_region(layer).shape == get_full_region(state.photo).shape:
                state.set_annotation("scribbles", layer)
                state.mark_annotation_saved("scribbles")
        self.notify_change()

    def _on_layer_removed(self, layer: Layer) -> None:
        removed = self.states.pop(layer, None)
        for state in self.states.values():
            state.unregister(layer)
        if removed is not None:
            if removed is self.current:
                self._set_current(next(reversed(self.photos), None))
            if removed is self._job_state:
                self.stop_job("Stopped, because the photo was removed.")
            QTimer.singleShot(0, lambda: self._clean_up(removed))  # napari may still be removing layers.
        self.notify_change()

    def _clean_up(self, removed: PhotoState) -> None:
        removed.outputs.remove("preview")
        if self.observers and self.current is not None and not self.current.photo.visible:
            removed.outputs.show_only(())
            self.select_photo(self.current)


def can_hold_scribbles(layer: Layer) -> bool:
    return isinstance(layer, Labels) and ROLE not in layer.metadata and not layer.multiscale


def _load_work_part(state: PhotoState, layer: Layer, part: WorkPart) -> None:
    work = part.work
    if part.role == "photo":
        state.settings = work.settings
        if work.result is not None:
            inputs = state.get_inputs(())
            run = Run(inputs, store_result(work.result, inputs), work.original_estimate)
            state.set_run(run)
            state.mark_run_saved(run, work.settings)
    elif part.spec is not None and work.result is not None:
        state.outputs.register(layer, part.spec, get_full_region(state.photo))
        if get_adjustments(work.result.settings) == get_adjustments(work.settings):
            state.layer_keys[part.role] = state.get_layer_key(part.role)
    else:
        state.set_annotation(part.role, layer)
        state.mark_annotation_saved(part.role)
        if state.run is not None:
            state.run.inputs = state.get_inputs(())
