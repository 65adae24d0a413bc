"""Layer boundaries once the motion is known: a network compares the photo under each layer's blur."""

import numpy as np
from scipy import ndimage, special

from .._utils.resampling import filter_box, resize, resize_labels
from .._utils.threads import parallel_map
from ..deconvolution.wiener import deconvolve_at_depth
from ..model.noise import MIN_NOISE
from ..motion.hypothesis import Hypothesis
from ..motion.observation import Observation
from ..networks.inference import pack_features, pad_to_stride, run_network, shuffle_pixels

MAX_LENGTH = 28  # The longest blur that the network was trained on.
PIXEL_COUNT = 130_000  # Twice as many restore no better.
DRAFT_PIXEL_COUNT = 70_000  # For layers that will be refined again.
MAX_LAYER_PIXELS = 520_000  # Bounds the memory when there are many layers.
PRIOR_WEIGHT = 3.0  # Training used 2: real scenes have better mattes than the rendered ones.


def refine_boundaries(
    observation: Observation,
    hypothesis: Hypothesis,
    mattes: np.ndarray,
    scribbles: np.ndarray,
    pixel_count: int,
) -> np.ndarray:
    """New mattes of at most `pixel_count` pixels, with `mattes` as the prior."""
    count, order = len(mattes), np.argsort(hypothesis.inverse_depths, kind="stable")
    scale = (min(pixel_count, MAX_LAYER_PIXELS / count) / observation.planes[0].size) ** 0.5
    scale = min(1.0, scale, MAX_LENGTH / max(hypothesis.lengths.max(), 1))
    shape = tuple(max(16, round(length * scale)) for length in observation.shape)
    features = compute_features(
        pad_to_stride(resize(observation.planes, shape)),
        max(observation.noise * scale, MIN_NOISE),
        Hypothesis(hypothesis.motion.rescale(scale), hypothesis.inverse_depths[order]),
        pad_to_stride(resize(mattes[order], shape)),
        pad_to_stride(np.asarray(resize_labels(scribbles, shape) == order[:, None, None] + 1, np.float32)),
    )
    outputs = run_network("boundaries", features=features, mixing=create_mixing_matrix(count))[0]
    scores = shuffle_pixels(outputs + PRIOR_WEIGHT * features[:, 20:21])[:, 0]
    return special.softmax(scores[np.argsort(order), : shape[0], : shape[1]], axis=0)


def create_mixing_matrix(count: int) -> np.ndarray:
    """Each layer sees its excess over the layers' mean, and half the sum of the nearer layers."""
    return np.stack([np.eye(count) - 1 / count, np.triu(np.ones((count, count)), 1) / 2])


def compute_features(
    planes: np.ndarray, noise: float, hypothesis: Hypothesis, mattes: np.ndarray, scribbles: np.ndarray
) -> np.ndarray:
    """(layers, 27, H / 2, W / 2). Layers run from far to near, and `scribbles` holds a mask for each."""
    gray, half_shape = planes.mean(0), (planes.shape[1] // 2, planes.shape[2] // 2)
    smooth = filter_box(gray, 7, 2)
    variance = ndimage.gaussian_filter(resize((gray - smooth) ** 2, half_shape), 4) + 2 * noise**2 + 1e-6
    contrast = resize(np.sqrt(variance), gray.shape)
    colors = np.broadcast_to(resize(planes, half_shape), (3, *half_shape))
    colors = (colors - colors.mean()) / (colors.std() + 0.01)
    chroma = 2 * (colors[::2] - colors.mean(0))
    mattes = resize(mattes, half_shape)
    scribbles = resize(scribbles, half_shape)
    color_likelihoods, lengths = _compute_color_likelihoods(colors, mattes), hypothesis.lengths

    def describe_layer(layer: int) -> np.ndarray:
        motion, depth = hypothesis.motion, hypothesis.inverse_depths[layer]
        wiener, latent, residual = deconvolve_at_depth(gray, noise, motion, depth, with_l0=True)
        sharp_chroma = [
            deconvolve_at_depth(plane, 4 * noise, motion.rescale(0.5), depth, with_l0=False)[0]
            for plane in chroma
        ]
        coarse = [colors.mean(0), *chroma, np.log(variance / noise**2) / 3 - 1]
        coarse += [
            np.log(mattes[layer] + 0.02) / 2 + 1,
            2 * mattes[layer] - 1,
            2 * scribbles[layer] - scribbles.sum(0),
        ]
        coarse += [
            color_likelihoods[layer],
            np.log(lengths[layer] + 2) - 2.3,
            *np.arcsinh(3 * (sharp_chroma - chroma)),
        ]
        fine = np.stack([latent - smooth, wiener - smooth, 4 * residual, gray - smooth]) / contrast
        return pack_features(fine, np.stack(np.broadcast_arrays(*coarse)))

    return np.stack(parallel_map(describe_layer, range(len(mattes))))


def _compute_color_likelihoods(colors: np.ndarray, mattes: np.ndarray) -> np.ndarray:
    """The log of each layer's fraction of each pixel's colour, from histograms of its neighbourhood."""
    gray = colors.mean(0)
    rows, columns = np.ogrid[: len(gray), : gray.shape[1]]
    axes = [gray * 2.5 + 6, *((colors[::2] - gray) * 6 + 7), rows // 32, columns // 32]
    shape = (12, 14, 14, -(-len(gray) // 32), -(-gray.shape[1] // 32))
    bins = np.ravel_multi_index([axis.astype(int) for axis in axes], shape, mode="clip")
    counts = np.asarray(
        [np.bincount(bins.ravel(), matte.ravel() ** 2, np.prod(shape)) for matte in mattes], np.float32
    )
    counts = ndimage.gaussian_filter(counts.reshape(-1, *shape), (0, 0.5, 0.5, 0.5, 1, 1), truncate=2)
    counts = counts.reshape(len(mattes), -1)[:, bins] + 0.003
    return np.log(counts / counts.sum(0) + 0.02) / 2 + 1
