"""Keep output layers up to date with the scribbles, results and sliders that they are built from."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from qtpy.QtCore import QTimer

from ..steps import Step, Steps
from . import tasks
from .annotations import compute_fingerprint
from .jobs import JobRunner
from .layer_data import LayerSpec, convert_for_display
from .session import Session
from .state import INPUT_VIEWS, PhotoState
from .transforms import (
    Frame,
    LazyFrame,
    get_full_region,
    get_magnification,
    get_stack_shape,
    get_visible_region,
)


@dataclass(frozen=True)
class Request:
    """A layer that should exist. It is rebuilt by `job` unless it was built for `key`."""

    state: PhotoState
    role: str
    key: Hashable
    job: Steps[Any]
    on_success: Callable[[Any], object] | None = None


class LayerUpdater:
    """Builds the outdated layers of `list_requests`, one at a time. Changes meanwhile are coalesced."""

    def __init__(self, session: Session, list_requests: Callable[[Session], Iterator[Request]]) -> None:
        self._session, self._list_requests = session, list_requests
        self._runner = JobRunner(session.notify_progress, self._on_end)
        self._request: Request | None = None
        self._timer = QTimer()
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self._start_next)

    @property
    def is_busy(self) -> bool:
        return self._runner.is_busy or self._timer.isActive()

    @property
    def step(self) -> Step | None:
        return self._runner.step

    def schedule_update(self) -> None:
        if not self._timer.isActive():
            self._timer.start(10)

    def stop(self) -> None:
        """Stop for good. This may run at exit, after Qt has deleted the timer."""
        self._runner.stop()
        self._request, self._list_requests = None, lambda _: iter(())

    def _start_next(self) -> None:
        requests, running = list(self._list_requests(self._session)), self._request
        if running is not None:
            if any((request.state, request.role) == (running.state, running.role) for request in requests):
                return
            self._runner.stop()  # The user has left that view, and must not wait for it.
            self._request = None
            self._session.notify_progress()
        for request in requests:
            if request.state.layer_keys.get(request.role) != request.key:
                self._request = request
                self._runner.start(
                    request.job, request.on_success or partial(self._put, request, request.state.frame)
                )
                return

    def _put(self, request: Request, frame: Frame, spec: LayerSpec | None) -> None:
        state = request.state
        if state.photo not in self._session.states:
            return
        if spec is None:
            state.outputs.remove(request.role)
            return
        state.put_layer(spec, frame)
        if state is self._session.current:
            state.update_visibility()
            if spec.role == state.view and state.viewer.layers.selection.active is state.photo:
                state.viewer.layers.selection.active = state.outputs.get(spec.role)
        if spec.has_slider:
            state.viewer.dims.set_point(state.viewer.dims.ndim - state.photo.ndim - 1, 0)

    def _on_end(self, error: str) -> None:
        if (request := self._request) is not None:
            request.state.layer_keys[request.role] = request.key  # Also after an error: no endless retries.
            request.state.layer_errors[request.role] = error
        self._request = None
        self._session.notify_change()


def list_scribble_requests(session: Session) -> Iterator[Request]:
    state = session.current
    if state is None:
        return
    layer, role = state.scribbles, "mattes" if state.view == "mattes" else "partition"
    image = LazyFrame.from_layer(state.photo, state.frame)
    if layer is None:
        yield Request(state, role, None, tasks.build_scribble_layer(role, image, None))
    elif layer.visible or role == "mattes":
        key = (id(image.data), image.frame, id(layer.colormap), compute_fingerprint(layer))
        scribbles = LazyFrame.from_layer(layer, state.frame)
        yield Request(state, role, key, tasks.build_scribble_layer(role, image, scribbles))


def list_result_requests(session: Session) -> Iterator[Request]:
    """List the current view's layers first, then every photo's restored image and depth."""
    if (state := session.current) is not None and state.view not in INPUT_VIEWS:
        yield from _list_window_requests(state)
        yield from (_create_request(state, role) for role in state.view_roles if role != "before")
        if state.view == "split":
            image = LazyFrame.from_layer(state.photo, state.frame)
            region = get_visible_region(state.photo, state.viewer, state.split_fraction)
            step = max(1, int(1 / get_magnification(state.photo, state.viewer)))
            yield Request(state, "before", (region, step), tasks.build_before_layer(image, region, step))
    for state in session.states.values():
        yield from (_create_request(state, role) for role in ("restored", "depth") if state.runs)


def _create_request(state: PhotoState, role: str) -> Request:
    job: Steps[LayerSpec]
    if state.photo.ndim > 2 and role in ("restored", "depth"):
        job = tasks.build_stack_layer(role, dict(state.runs), state.settings, get_stack_shape(state.photo))
    else:
        job = tasks.build_result_layer(role, state.runs[state.frame], state.settings)
    return Request(state, role, state.get_layer_key(role), job)


def _list_window_requests(state: PhotoState) -> Iterator[Request]:
    """When a slider has moved and little of the photo is visible, redraw that part first."""
    key, built_key = state.get_layer_key("restored"), state.layer_keys.get("restored")
    if state.photo.ndim > 2 or built_key is None or built_key == key or built_key[0] != key[0]:
        return
    window = get_visible_region(state.photo, state.viewer)
    if 0 < np.prod(window.shape) < np.prod(get_full_region(state.photo).shape) / 2:

        def paste(pixels: np.ndarray) -> None:
            state.outputs.paste("restored", convert_for_display(pixels), window)
            state.layer_keys["restored"] = (key[0], None)  # Outdated even if the slider moves back.

        yield Request(
            state, "window", key, tasks.adjust_window(state.runs[()], state.settings, window), paste
        )
