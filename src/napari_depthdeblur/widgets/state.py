"""All that the plugin knows about one photo layer."""

import math
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Image, Labels, Layer, Shapes
from napari.utils.events import Event
from qtpy.QtCore import QTimer

from .. import io
from ..errors import InputError
from ..settings import Settings
from . import annotations
from .layer_data import LayerSpec
from .output_layers import LABEL_ROLES, OutputLayers, set_attributes
from .run import Inputs, Run, get_adjustments
from .transforms import (
    Frame,
    LazyFrame,
    compute_overlay_transform,
    get_current_frame,
    get_full_region,
    get_stack_shape,
)

GUIDES = ("rectangle", "mask", "streak")
# The roles of the layers in each view. Any other view shows the role of its own name.
VIEW_ROLES = {
    "before": (),
    "scribbles": ("partition", "scribbles"),
    "split": ("restored", "before"),
    "segments": ("restored", "segments"),
    "blur": ("restored", "blur"),
    **dict.fromkeys(GUIDES, GUIDES),
}
INPUT_VIEWS = ("before", "scribbles", "mattes", *GUIDES)  # These need no result.


class PhotoState:
    """One photo or stack with its annotations, settings, results and output layers.

    Attributes
    ----------
    read_source
        Returns the photo's file. It may read the disk, so only workers call it.
    annotations
        By role: the layers of `annotations.DRAWING_MODES`, and "depth prior".
    layer_keys, layer_errors
        By role: the key of the data that the output layer was last built from, and that build's error.
    """

    def __init__(self, viewer: Viewer, photo: Image, read_source: Callable[[], io.Photo]) -> None:
        self.viewer, self.photo, self.read_source = viewer, photo, read_source
        self.outputs = OutputLayers(viewer, photo)
        self.annotations: dict[str, Layer] = {}
        self.settings = Settings()
        self.runs: dict[Frame, Run] = {}
        self.layer_keys: dict[str, Any] = {}
        self.layer_errors: dict[str, str] = {}
        self.requested_view = "scribbles"
        self.split_fraction = 0.5
        self.error = ""
        self.saved_fingerprints: dict[str, Hashable] = {}
        self._saved_runs: dict[Frame, tuple[Run, dict[str, Any]]] = {}
        for transform in ("scale", "translate", "rotate", "shear", "affine"):
            getattr(photo.events, transform).connect(self._update_transforms)

    @property
    def frame(self) -> Frame:
        return get_current_frame(self.photo, self.viewer.dims)

    @property
    def frame_count(self) -> int:
        return math.prod(get_stack_shape(self.photo))

    @property
    def run(self) -> Run | None:
        return self.runs.get(self.frame)

    @property
    def scribbles(self) -> Labels | None:
        return self.annotations.get("scribbles")

    @property
    def label_colormap(self) -> Any:
        return annotations.create_label_colormap() if self.scribbles is None else self.scribbles.colormap

    @property
    def view(self) -> str:
        """`requested_view`, or "before" if that needs a result and the current frame has none."""
        return self.requested_view if self.run or self.requested_view in INPUT_VIEWS else "before"

    @property
    def view_roles(self) -> tuple[str, ...]:
        return VIEW_ROLES.get(self.view, (self.view,))

    @property
    def layers(self) -> list[Layer]:
        return [self.photo, *self.outputs.layers, *self.annotations.values()]

    def get_inputs(self, frame: Frame) -> Inputs:
        dims = self.viewer.dims
        if self.photo.ndim > 2 and set(dims.order[-2:]) != {dims.ndim - 2, dims.ndim - 1}:
            raise InputError("The stack is displayed from the side. Roll its axes back to show one frame.")
        corners, trajectory = (
            annotations.get_vertices(self.annotations.get(role), self.photo)
            for role in ("rectangle", "streak")
        )
        region = None
        if corners is not None:
            rows, columns = get_full_region(self.photo).crop_to_points(corners).slices
            region = (rows.start, columns.start, rows.stop, columns.stop)
        key = (
            id(self.photo.data),
            replace(self.settings, **get_adjustments(Settings())),
            *sorted(self.get_fingerprints().items()),
        )
        return Inputs(self.read_source, self.settings, key, region, trajectory, **self._select_frame(frame))

    def list_inputs(self) -> list[Inputs]:
        """Return the inputs of every frame. The annotations are fingerprinted only once."""
        inputs = self.get_inputs(self.frame)
        return [
            replace(inputs, **self._select_frame(frame)) for frame in np.ndindex(get_stack_shape(self.photo))
        ]

    def set_annotation(self, role: str, layer: Layer | None) -> None:
        self.annotations.pop(role, None)
        if layer is not None:
            self.annotations[role] = layer
            if isinstance(layer, Labels):
                annotations.configure_brush(layer, role)
            elif isinstance(layer, Shapes):
                layer.events.data.connect(_keep_newest_shape)

    def put_layer(self, spec: LayerSpec, frame: Frame) -> None:
        if spec.role in LABEL_ROLES:
            spec.options["colormap"] = self.label_colormap
        self.outputs.put(spec, spec.region or get_full_region(self.photo, frame))

    def set_run(self, run: Run) -> None:
        self.runs[run.inputs.image.frame], self.error = run, ""
        if self.requested_view in INPUT_VIEWS:
            self.requested_view = "restored"
        kept_roles = ("restored", "depth", "partition", "mattes", *self.view_roles)
        for role in [role for role in self.layer_keys if role not in kept_roles]:
            del self.layer_keys[role]
            self.outputs.remove(role)

    def show_view(self, view: str) -> None:
        self.requested_view = view
        for role in self.view_roles:
            if self.outputs.get(role) is None:  # Rebuild a layer that the user deleted.
                self.layer_keys.pop(role, None)
        self.update_visibility()
        self.viewer.layers.selection.active = (
            self.annotations.get(view) or self.outputs.get(view) or self.photo
        )

    def update_visibility(self) -> None:
        self.outputs.show_only((*self.view_roles, "preview"))
        is_visible = {layer: role in self.view_roles for role, layer in self.annotations.items()}
        for layer, visible in (is_visible | {self.photo: True}).items():
            if layer.visible != visible:
                layer.visible = visible

    def unregister(self, layer: Layer) -> None:
        if layer is self.outputs.get(self.view):
            self.requested_view = "before"
        self.outputs.unregister(layer)
        self.annotations = {role: other for role, other in self.annotations.items() if other is not layer}

    def get_layer_key(self, role: str) -> tuple[Hashable, Hashable]:
        """Return the runs and the slider values that the result layer with this role depends on."""
        runs = tuple(self.runs.values()) if role in ("restored", "depth") else self.run
        is_adjusted = role in ("restored", "residual", "replay")
        return runs, tuple(get_adjustments(self.settings).values()) if is_adjusted else ()

    def get_layer_error(self, *roles: str) -> str:
        """Return the first build error among those of `roles` that are in the current view."""
        return next(
            filter(None, (self.layer_errors.get(role) for role in roles if role in self.view_roles)), ""
        )

    def mark_annotation_saved(self, role: str) -> None:
        self.saved_fingerprints[role] = annotations.compute_fingerprint(self.annotations[role])

    def mark_run_saved(self, run: Run, settings: Settings) -> None:
        self._saved_runs[run.inputs.image.frame] = run, get_adjustments(settings)

    def has_unsaved_changes(self) -> bool:
        fingerprints = self.get_fingerprints()
        return any(
            fingerprints.get(role) not in (None, self.saved_fingerprints.get(role))
            for role in annotations.DRAWING_MODES
        ) or any(
            run.has_pending_corrections
            or self._saved_runs.get(frame) != (run, get_adjustments(self.settings))
            for frame, run in self.runs.items()
        )

    def _select_frame(self, frame: Frame) -> dict[str, Any]:
        layers = {"image": self.photo, "depth_prior": self.annotations.get("depth prior")}
        layers |= {role: self.annotations.get(role) for role in ("scribbles", "mask")}
        return {
            name: LazyFrame.from_layer(layer, frame) for name, layer in layers.items() if layer is not None
        }

    def get_fingerprints(self) -> dict[str, Hashable]:
        fingerprints = {
            role: annotations.compute_fingerprint(layer) for role, layer in self.annotations.items()
        }
        return {role: fingerprint for role, fingerprint in fingerprints.items() if fingerprint is not None}

    def _update_transforms(self) -> None:
        self.outputs.update_transforms()
        region = get_full_region(self.photo)
        for role, layer in self.annotations.items():
            if role in annotations.DRAWING_MODES and layer.ndim == 2:
                set_attributes(layer, compute_overlay_transform(self.photo, region, region.shape))


def _keep_newest_shape(event: Event) -> None:
    """Only one rectangle or streak is used, so a new one replaces the last."""
    layer = event.source

    def remove_older() -> None:
        if len(layer.data) > 1:
            layer.remove(list(range(len(layer.data) - 1)))

    if event.action == "added":
        QTimer.singleShot(0, remove_older)  # napari is still finishing the shape.
