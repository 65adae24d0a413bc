"""What a run gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from numbers import Integral

import numpy as np
from scipy import ndimage

from ._utils.resampling import Window, limit_shape, resize, sample_grid
from .conversion import normalize_image
from .errors import InputError
from .estimation.survey import survey_photo
from .model.camera_motion import Motion, convert_to_points
from .model.estimate import Estimate, Layer
from .model.psf import create_gaussian_taps, splat_centered_kernels
from .model.rendering import blur_image
from .model.trajectory import resample_trajectory
from .model.warp import warp_scene
from .restorer import Restorer, create_restorer
from .segmentation.labels import compute_guided_mattes
from .settings import Settings
from .steps import Step, Steps, run_to_completion, scale_progress
from .validation import check_type, validate_image

RESIDUAL_PIXEL_COUNT = 1_500_000


@dataclass(frozen=True, eq=False)
class Result:
    """The sharp image and the estimate behind it. Full-size maps are computed when they are read.

    Attributes
    ----------
    restored : array
        The view from the mean pose, in the photo's shape, dtype and range.
    estimate : Estimate
    settings : Settings

    Examples
    --------
    >>> result = deblur(photo)
    >>> result.verdict, result.depth.shape
    """

    restored: np.ndarray
    estimate: Estimate
    settings: Settings
    restorers: list[Restorer] = field(default_factory=list, repr=False)  # At most one, cached for `adjust`.

    @property
    def motion(self) -> Motion:
        return self.estimate.motion

    @property
    def layers(self) -> np.ndarray:
        """uint8 (H, W): each pixel's label."""
        return self.estimate.labels

    @property
    def verdict(self) -> str:
        return self.estimate.verdict

    @property
    def mattes(self) -> np.ndarray:
        """float32 (layers, H, W) that sum to one and follow the restored outlines, by ascending label."""
        masks = np.stack([self.layers == layer.label for layer in self.estimate.layers])
        return compute_guided_mattes(normalize_image(self.restored).planes, masks)

    @property
    def depth(self) -> np.ndarray:
        """float32 (H, W), finite and positive. The nearest layer is at 1."""
        return 1 / self._compose_layers(lambda layer: layer.inverse_depth)

    @property
    def confidence(self) -> np.ndarray:
        """float32 (H, W), from 0 to 1: how far to trust `depth`."""
        return self._compose_layers(
            lambda layer: (
                np.ones_like(layer.trust) if layer.pinned else layer.trust * np.float32(layer.confidence)
            )
        )

    def adjust(self, image: np.ndarray, settings: Settings, window: Window | None = None) -> np.ndarray:
        """The restored pixels for another strength and noise reduction, without solving again.

        `image` is the photo, and `window` is a pair of row and column slices. A result from saved work
        solves once, at the first call.
        """
        check_type("settings", settings, Settings)
        source = np.asarray(image)
        self._check_photo(source)
        if not self.estimate.blurred:
            return np.array(source[window or ...])
        if not self.restorers:
            normalized = normalize_image(source)
            photo = survey_photo(normalized.planes, normalized.observed)
            steps = create_restorer(
                photo, normalized.value_range, self.motion, self.estimate.create_scene(), self.estimate.doubt
            )
            self.restorers[:] = [run_to_completion(scale_progress(steps, 0, 1))]
        return self.restorers[0].render(source, settings, self.estimate.mask, window)

    def kernel_at(self, row: int, column: int) -> np.ndarray:
        """The local blur that the restoration inverts: float32, square, of odd size, summing to one."""
        shape = self.layers.shape
        if not (
            isinstance(row, Integral)
            and isinstance(column, Integral)
            and 0 <= row < shape[0]
            and 0 <= column < shape[1]
        ):
            raise InputError(f"Row {row!r}, column {column!r} is not a pixel of an image of shape {shape}.")
        layer = next(layer for layer in self.estimate.layers if layer.label == self.layers[row, column])
        rows, columns = np.array([row]), np.array([column])
        inverse_depth = sample_grid(layer.inverse_depth, rows, columns, shape)[0]
        displacements = self.motion.compute_displacements(
            convert_to_points(rows, columns, shape), inverse_depth
        )
        taps = create_gaussian_taps(self.motion.softness)
        kernel = splat_centered_kernels(
            displacements, self.motion.weights, int(np.abs(displacements).max()) + 1 + len(taps) // 2
        )[0]
        kernel = ndimage.convolve(kernel, np.outer(taps, taps), mode="constant").clip(0)
        return kernel / kernel.sum()

    def replay_steps(self, frames: int = 16) -> Steps[np.ndarray]:
        if not (isinstance(frames, Integral) and frames > 0):
            raise InputError(f"frames must be a whole number above 0, not {frames!r}.")
        views = np.empty((frames, *self.restored.shape), self.restored.dtype)
        scene = self.estimate.create_scene()
        for index, pose in enumerate(resample_trajectory(self.motion, frames)):
            yield Step("Replaying", index / frames)
            views[index] = warp_scene(
                self.restored, scene, Motion.from_poses(pose[None], np.ones(1), focal=self.motion.focal)
            )
        return views

    def replay(self, frames: int = 16) -> np.ndarray:
        """Sharp views along the exposure, in either direction of time: (frames, *restored.shape)."""
        return run_to_completion(self.replay_steps(frames))

    def residual(self, image: np.ndarray) -> np.ndarray:
        """The photo less the restored image blurred again: signed grey float32 (H, W), with white at 1.

        It is computed at up to 1.5 megapixels.
        """
        self._check_photo(validate_image(image))
        photo, shape = normalize_image(image), limit_shape(self.layers.shape, RESIDUAL_PIXEL_COUNT)
        motion = replace(
            self.motion.rescale(shape[1] / self.layers.shape[1]),
            gamma=self.motion.gamma * photo.value_range.gamma,
        )
        blurred = blur_image(
            resize(photo.value_range.normalize(self.restored), shape),
            motion,
            self.estimate.create_scene().resize(shape),
        )
        return resize((resize(photo.planes, shape) - blurred).mean(0), self.layers.shape) * photo.observed

    def _check_photo(self, source: np.ndarray) -> None:
        if source.shape != self.restored.shape:
            raise InputError(f"The photo has shape {source.shape} but the result has {self.restored.shape}.")

    def _compose_layers(self, get_grid: Callable[[Layer], np.ndarray]) -> np.ndarray:
        values = np.empty(self.layers.shape, np.float32)
        for layer in self.estimate.layers:
            np.copyto(values, resize(get_grid(layer), values.shape), where=self.layers == layer.label)
        return values
