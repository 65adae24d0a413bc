"""The layers made for one photo. They are reused unless the user edited, renamed or locked them."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Image, Labels, Layer

from .annotations import compute_checksum
from .layer_data import LayerSpec
from .transforms import Region, compute_overlay_transform

# The metadata key that distinguishes the plugin's layers, and copies of them, from photos.
ROLE = "depthdeblur role"
PHOTO_ROLES = ("restored", "replay", "before")  # Displayed with the photo's contrast and colormap.
LABEL_ROLES = ("partition", "segments")
OVERLAY_ROLES = ("preview", "before", "blur", *LABEL_ROLES)
COLORBAR_ROLES = ("depth", "confidence", "residual")


@dataclass(eq=False)
class _Output:
    layer: Layer
    region: Region
    name: str
    checksum: Hashable

    @property
    def is_edited(self) -> bool:
        layer = self.layer
        return bool(layer.locked) or layer.name != self.name or compute_checksum(layer.data) != self.checksum


def set_attributes(layer: Layer, attributes: dict[str, Any]) -> None:
    for name, value in attributes.items():
        setattr(layer, name, value)


class OutputLayers:
    def __init__(self, viewer: Viewer, photo: Image) -> None:
        self._viewer, self._photo = viewer, photo
        self._by_role: dict[str, _Output] = {}
        self._edited: list[_Output] = []

    @property
    def layers(self) -> list[Layer]:
        return [output.layer for output in (*self._edited, *self._by_role.values())]

    def get(self, role: str) -> Layer | None:
        return self._by_role[role].layer if role in self._by_role else None

    def put(self, spec: LayerSpec, region: Region) -> None:
        """Fill the layer with the role of `spec`. A new layer starts hidden."""
        frame_axes = range(spec.has_slider, spec.has_slider + len(region.frame or ()))
        data = np.expand_dims(spec.data, tuple(frame_axes)) if frame_axes else spec.data
        ndim = self._photo.ndim + spec.has_slider
        options = {"name": f"{self._photo.name} {spec.title}", **spec.options}
        options |= compute_overlay_transform(self._photo, region, data.shape[:ndim])
        options["metadata"] = {ROLE: spec.role, **spec.metadata}
        if spec.role in PHOTO_ROLES:
            options |= {name: getattr(self._photo, name) for name in ("contrast_limits", "gamma", "colormap")}
        if (layer := self._get_reusable(spec.role)) is not None:
            user_options = () if spec.role in LABEL_ROLES else ("colormap", "gamma")
            set_attributes(
                layer, {"data": data} | {k: v for k, v in options.items() if k not in user_options}
            )
        elif spec.role in LABEL_ROLES:
            layer = self._insert(Labels(data, visible=False, opacity=0.35, **options))
        else:
            layer = self._insert(Image(data, visible=False, rgb=data.ndim > ndim, **options))
        self.register(layer, spec, region)

    def register(self, layer: Layer, spec: LayerSpec, region: Region) -> None:
        """Manage `layer`, which was made from `spec`."""
        if spec.role in COLORBAR_ROLES:
            layer.colorbar.visible = True
        self._by_role[spec.role] = _Output(layer, region, layer.name, spec.checksum)

    def paste(self, role: str, pixels: np.ndarray, region: Region) -> None:
        """Overwrite `region` of a 2-D layer."""
        if (layer := self._get_reusable(role)) is not None:
            layer.data[region.slices] = pixels
            self._by_role[role].checksum = compute_checksum(layer.data)
            layer.refresh(thumbnail=False, extent=False)

    def remove(self, *roles: str) -> None:
        """Remove the layers with these roles. Edited ones stay, as the user's own."""
        layers = self._viewer.layers
        for role in roles:
            if (layer := self._get_reusable(role)) is not None and layer in layers:
                del self._by_role[role]
                selection = [other for other in layers.selection if other is not layer]
                layers.remove(layer)
                if selection:
                    layers.selection = selection

    def show_only(self, roles: Collection[str]) -> None:
        visible = [self.get(role) for role in roles]
        for layer in self.layers:
            if layer.visible != (layer in visible):
                layer.visible = layer in visible

    def update_transforms(self) -> None:
        for output in (*self._edited, *self._by_role.values()):
            shape = output.layer.data.shape[: output.layer.ndim]
            set_attributes(output.layer, compute_overlay_transform(self._photo, output.region, shape))

    def unregister(self, layer: Layer) -> None:
        self._by_role = {role: output for role, output in self._by_role.items() if output.layer is not layer}
        self._edited = [output for output in self._edited if output.layer is not layer]

    def _get_reusable(self, role: str) -> Layer | None:
        if role in self._by_role and self._by_role[role].is_edited:
            self._edited.append(self._by_role.pop(role))
        return self.get(role)

    def _insert[L: Layer](self, layer: L) -> L:
        layers = self._viewer.layers
        is_overlay = layer.metadata[ROLE] in OVERLAY_ROLES
        below = [other for other in self.layers if is_overlay or other.metadata[ROLE] not in OVERLAY_ROLES]
        index = 1 + max(map(layers.index, [self._photo, *below]))
        selection = list(layers.selection)  # napari selects a new layer, which would interrupt painting.
        layers.append(layer)
        layers.move(len(layers) - 1, index)
        layers.selection = selection
        return layer
