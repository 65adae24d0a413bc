"""The blur operator applied to whole images: the forward model of equation (3), with the camera response."""

import numpy as np

from .._utils.resampling import Window, crop_padded, split_into_windows
from .._utils.threads import parallel_map
from .blur_operator import BlurOperator
from .camera_motion import Motion
from .response import decode_gamma, encode_gamma
from .scene import LayeredScene
from .trajectory import compute_trajectory_basis


def blur_image(planes: np.ndarray, motion: Motion, scene: LayeredScene) -> np.ndarray:
    """Gamma-encoded (channels, H, W) planes, as the moving camera records them."""
    blurred = np.empty_like(planes)

    def blur_window(window: Window) -> None:
        blur = BlurOperator(motion, scene, window)
        for plane, linear in zip(
            blurred, decode_gamma(crop_padded(planes, blur.canvas), motion.gamma), strict=True
        ):
            plane[window] = encode_gamma(blur.apply(linear)[blur.inside], motion.gamma)

    parallel_map(blur_window, split_into_windows(scene.order.shape, 640))
    return blurred


def sample_motion(extent: float, seed: int, pan: float = 0.0, roll: float = 0.0) -> Motion:
    """A smooth shake whose shift spans `extent` pixels, its pan `pan` pixels and its roll `roll` radians."""
    modes, variances = compute_trajectory_basis(max(64, 4 * int(extent + pan)), 10)
    curves = modes @ (np.random.default_rng(seed).normal(size=(10, 5)) * variances[:, None] ** 0.4)
    for part, span in ((slice(0, 2), extent), (slice(2, 4), pan), (slice(4, 5), roll)):
        curves[:, part] *= span / np.ptp(curves[:, part], axis=0).max()
    return Motion.from_poses(curves, np.full(len(curves), 1 / len(curves)))


def render_shake(
    sharp: np.ndarray, inverse_depth: np.ndarray, motion: Motion, seed: int, noise: float = 0.005
) -> np.ndarray:
    """The uint8 photo that `motion` makes of a uint8 image."""
    planes = np.ascontiguousarray(np.atleast_3d(sharp).transpose(2, 0, 1)) / np.float32(255)
    blurred = blur_image(planes, motion, LayeredScene.from_inverse_depth(inverse_depth.astype(np.float32)))
    blurred += noise * np.random.default_rng(seed).standard_normal(blurred.shape, np.float32)
    return np.rint(blurred.clip(0, 1) * 255).astype(np.uint8).transpose(1, 2, 0).reshape(sharp.shape)
