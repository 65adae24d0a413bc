"""The layered scene of equation (3): layers in order of depth, each with a field of inverse depth."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from .._utils.resampling import limit_shape, resize, resize_labels
from .camera_motion import Motion, convert_to_points

DEPTH_PLANE_COUNT = 8


@dataclass(frozen=True, eq=False)
class LayeredScene:
    """`order` (H, W) numbers each pixel's layer from 0, the farthest.

    `fields` (layers, h, w) are coarse grids of inverse depth that span the image.
    """

    order: np.ndarray
    fields: np.ndarray

    @classmethod
    def from_inverse_depth(cls, inverse_depth: np.ndarray) -> LayeredScene:
        """Slice a map into planes. Each keeps the map's own variation."""
        shape = limit_shape(inverse_depth.shape, max(4000, inverse_depth.size // 1024))
        order = np.zeros(inverse_depth.shape, np.uint8)
        for cut in np.linspace(inverse_depth.min(), inverse_depth.max(), DEPTH_PLANE_COUNT + 1)[1:-1]:
            order += inverse_depth > cut
        fields = []
        for plane in range(int(order.max()) + 1):
            mask = (order == plane).astype(np.float32)
            total, weight = (
                ndimage.gaussian_filter(resize(v, shape), 1) for v in (mask * inverse_depth, mask)
            )
            fields.append((total + 1e-4 * total.sum() / (weight.sum() + 1e-12)) / (weight + 1e-4))
        return cls(order, np.array(fields, np.float32))

    def resize(self, shape: tuple[int, ...]) -> LayeredScene:
        return replace(self, order=resize_labels(self.order, shape))

    def sample_field(self, layer: int, points: np.ndarray) -> np.ndarray:
        """The layer's inverse depth at `points` (x, y from the image's centre)."""
        field = self.fields[layer]
        positions = (points[:, ::-1] / self.order.shape + 0.5) * field.shape - 0.5
        return ndimage.map_coordinates(field, positions.T, order=1, mode="nearest")

    def compute_max_displacement(self, motion: Motion) -> int:
        """No point moves further than this along either axis."""
        height, width = self.order.shape
        rows, columns = np.meshgrid([0, height / 2, height], [0, width / 2, width])
        points = convert_to_points(rows.ravel(), columns.ravel(), self.order.shape)
        extremes = (float(self.fields.min()), float(self.fields.max()))
        return int(max(np.abs(motion.compute_displacements(points, d)).max() for d in extremes)) + 1
