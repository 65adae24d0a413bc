"""The survey networks: what a photo alone shows of its blur, before any motion is known."""

import numpy as np

from .._utils.resampling import filter_box, resize
from .inference import pack_features, pad_to_stride, run_network, shuffle_pixels


def encode_length(length: np.ndarray) -> np.ndarray:
    return np.log(length + 2) - 2.3


def decode_length(level: np.ndarray) -> np.ndarray:
    return (np.exp(level + 2.3) - 2).clip(0.1)


def predict_blur_levels(features: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """At half the size of `shape`: `encode_length` of the blur's apparent length, to about 0.2."""
    return run_network("blur_length", features=features[None])[0][0, 0, : shape[0] // 2, : shape[1] // 2]


def predict_static_content(features: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The log odds that a pixel did not move with the scene: a caption, a date stamp or a scratch."""
    outputs = run_network("static_content", features=features[None])[0][0]
    return -4 * shuffle_pixels(outputs[4:])[0, : shape[0], : shape[1]] - 6


def compute_features(planes: np.ndarray, noise: float) -> np.ndarray:
    """Both networks' half-size input: the local contrast, and luminance and chroma details relative to it."""
    planes = pad_to_stride(planes)
    colors = np.broadcast_to(planes, (3, *planes.shape[1:]))
    gray, half_shape = colors.mean(0), (planes.shape[1] // 2, planes.shape[2] // 2)
    channels = np.concatenate([gray[None], colors[::2] - gray])
    details, finest = channels - filter_box(channels, 7, 2), 3 * (gray - filter_box(gray, 3))
    energy = filter_box(
        resize(np.stack([(details * details).sum(0), finest * finest]), half_shape), 7, 2
    ).clip(0)
    contrast, fine_contrast = energy[0] + 4 * float(noise) ** 2, energy[1] + 8 * float(noise) ** 2
    small = resize(channels, half_shape)
    small = (small - small.mean((1, 2), keepdims=True)) / (small[0].std() + 0.02)
    coarse = [
        small[0],
        *2 * small[1:],
        np.log(contrast / noise**2) / 2 - 2,
        np.log(fine_contrast / contrast) + 0.7,
        np.log(contrast) / 2 + 3.8,
        (small[0] - filter_box(small[0], 13)) / (0.1 + 12 * np.sqrt(contrast)),
    ]
    return pack_features(
        2 * np.concatenate([details, finest[None]]) / resize(np.sqrt(contrast), gray.shape), np.stack(coarse)
    )
