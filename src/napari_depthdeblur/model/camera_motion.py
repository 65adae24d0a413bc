"""The camera's motion and the displacement that it causes: equation (2), to first order in the angles."""

from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True, eq=False)
class Motion:
    """Weighted camera poses, in order along the trajectory (in either direction of time).

    A point `p`, measured from the image's centre, at inverse depth `d` moves by
    ``d * shift + pan + p (p . pan) / focal**2 + roll x p``.

    Attributes
    ----------
    shift, pan : (poses, 2) arrays
        x and y, in pixels. `shift` is the camera's translation as seen at depth 1; `pan` is its
        rotation as seen at the image's centre.
    roll : (poses,) array
        Radians about the image's centre, from x towards y.
    weights : (poses,) array
        Each pose's fraction of the exposure.
    focal : float
        Focal length in pixels. 0 means a long lens, whose pan moves all points alike.
    softness : float
        The standard deviation, in pixels, of a Gaussian that widens every kernel. A negative value narrows
        them, which cancels the blur of splatting the poses onto the pixel grid.
    gamma : float
        The exponent of the camera response: light is the stored value raised to this power.

    Examples
    --------
    A horizontal translation of 6 pixels:

    >>> x = np.linspace(-3, 3, 13)
    >>> motion = Motion(np.c_[x, 0 * x], np.zeros((13, 2)), np.zeros(13), np.full(13, 1 / 13))
    """

    shift: np.ndarray
    pan: np.ndarray
    roll: np.ndarray
    weights: np.ndarray
    focal: float = 0.0
    softness: float = 0.0
    gamma: float = 1.0

    @classmethod
    def from_poses(cls, poses: np.ndarray, weights: np.ndarray, **optics: float) -> Motion:
        return cls(poses[:, :2].copy(), poses[:, 2:4].copy(), poses[:, 4].copy(), weights, **optics)

    @classmethod
    def from_pan(cls, pan: np.ndarray, **optics: float) -> Motion:
        """Equally weighted poses that move every depth alike."""
        return cls.from_poses(
            np.pad(pan.astype(float), ((0, 0), (2, 1))), np.full(len(pan), 1 / len(pan)), **optics
        )

    @property
    def poses(self) -> np.ndarray:
        """(poses, 5): shift, pan and roll."""
        return np.column_stack([self.shift, self.pan, self.roll])

    @property
    def curvature(self) -> float:
        """The inverse squared focal length."""
        return self.focal**-2 if self.focal else 0.0

    @property
    def has_parallax(self) -> bool:
        return bool(self.shift.any())

    def select_poses(self, indices: np.ndarray) -> Motion:
        shift, pan, roll, weights = (
            part[indices] for part in (self.shift, self.pan, self.roll, self.weights)
        )
        return replace(self, shift=shift, pan=pan, roll=roll, weights=weights)

    def compute_displacements(self, points: np.ndarray, inverse_depth: np.ndarray | float) -> np.ndarray:
        """(points, poses, 2): how far each pose moves each point (x, y from the image's centre)."""
        return self.poses @ compute_pose_jacobian(points, inverse_depth, self.curvature).mT

    def rescale(self, factor: float) -> Motion:
        """The same motion in an image enlarged by `factor`."""
        shift, pan = factor * self.shift, factor * self.pan
        return replace(self, shift=shift, pan=pan, focal=factor * self.focal, softness=factor * self.softness)

    def amplify(self, factor: float) -> Motion:
        """Every pose's displacement times `factor`, in the same image."""
        return replace(self, shift=factor * self.shift, pan=factor * self.pan, roll=factor * self.roll)

    def recenter(self) -> Motion:
        """The same blur, seen from the mean pose."""
        weights = self.weights / self.weights.sum()
        shift, pan, roll = (part - weights @ part for part in (self.shift, self.pan, self.roll))
        return replace(self, shift=shift, pan=pan, roll=roll, weights=weights)

    def move_origin(self, point: np.ndarray) -> Motion:
        """The same motion, for a crop or a padding whose centre lies at `point` (x, y) from this image's."""
        return replace(self, pan=self.pan + np.outer(self.roll, [-point[1], point[0]]))

    def change_gauge(self, scale: float, offset: float) -> Motion:
        """The motion that gives the same blur when every inverse depth `d` becomes `scale * d + offset`."""
        return replace(self, shift=self.shift / scale, pan=self.pan - self.shift * offset / scale)

    def remove_parallax(self, inverse_depth: float) -> Motion:
        """The motion that gives every depth the blur of `inverse_depth`."""
        return replace(self, shift=0 * self.shift, pan=self.pan + inverse_depth * self.shift)


def compute_pose_jacobian(
    points: np.ndarray, inverse_depth: np.ndarray | float, curvature: float
) -> np.ndarray:
    """(points, 2, 5): each point's x and y displacement per unit of shift, pan and roll."""
    jacobian = np.zeros((len(points), 2, 5))
    jacobian[:, 0, 0] = jacobian[:, 1, 1] = inverse_depth
    jacobian[:, :, 2:4] = np.eye(2) + points[:, :, None] * points[:, None, :] * curvature
    jacobian[:, 0, 4], jacobian[:, 1, 4] = -points[:, 1], points[:, 0]
    return jacobian


def convert_to_points(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """(points, 2): pixel positions as x, y from the centre of an image of `shape`."""
    return np.column_stack([columns - (shape[1] - 1) / 2, rows - (shape[0] - 1) / 2])


def create_grid_points(grid_shape: tuple[int, ...], shape: tuple[int, ...]) -> np.ndarray:
    """(nodes, 2): the nodes of a coarse grid that spans an image of `shape`, from its centre."""
    rows, columns = (
        (index.ravel() + 0.5) * length / count - 0.5
        for index, length, count in zip(np.indices(grid_shape), shape, grid_shape, strict=True)
    )
    return convert_to_points(rows, columns, shape)
