"""Non-blind deconvolution by half-quadratic splitting (HQS) with plug-and-play priors (Zhang et al. 2021).

With the camera response `f` linearised about the current latent image `z`, each iteration is

    x <- argmin  sigma^2 || f(A f^-1(x)) - y ||^2_W + || x - z ||^2
    z <- denoise(x)

The weights `W` are robust: they are the inverse of the local residual variance.
"""

from collections.abc import Iterator

import numpy as np

from .._utils.jit import jit
from .._utils.resampling import filter_box
from ..model.blur_operator import BlurOperator
from ..model.response import compute_response_slope, decode_gamma, encode_gamma, find_clipped
from ..model.sparse_psf import SparsePSFBlocks, apply_adjoint, apply_forward
from .dct_denoiser import denoise_dct
from .learned_prior import PriorInput, create_prior_input
from .saturation import deconvolve_saturated

SPARSE_ITERATION_COUNT = 5
CG_ITERATION_COUNT = 7
MODEL_ERROR = 0.07  # The fraction of the local contrast that even a good kernel leaves in the residual.
HIDDEN_NOISE = 0.003  # Cameras and JPEG smooth their noise, so some goes unmeasured.


class HQSSolver:
    """`photo`, `observed` and `latent` cover the operator's canvas."""

    def __init__(
        self, blur: BlurOperator, photo: np.ndarray, observed: np.ndarray, gamma: float, noise: float
    ) -> None:
        self._blur, self._photo, self._gamma, self._observed = blur, photo, gamma, observed & blur.covered
        self.latent, self._measured_noise = deconvolve_saturated(blur, photo, gamma), noise
        gray, self._noise = photo.mean(0), float(np.hypot(noise, HIDDEN_NOISE))
        detail = filter_box((gray - filter_box(gray, 5)) ** 2, 9).clip(0)
        self._variance = self._min_variance = self._noise**2 + MODEL_ERROR**2 * detail

    def iterate_sparse(self) -> Iterator[None]:
        """All but the last iteration, with the sparse prior at a decreasing noise level."""
        last_sigma = 0.018 * (self._noise / 0.005) ** 0.7
        for index, sigma in enumerate(np.geomspace(max(0.1, last_sigma), last_sigma, SPARSE_ITERATION_COUNT)):
            self.latent = denoise_dct(self.latent + self._fit_data(1.1 * sigma)[0], sigma, 3 * index)
            yield

    def prepare_learned(self) -> PriorInput:
        """The last data step, which the learned prior finishes. It sees the canvas without its margin."""
        step, residual = self._fit_data(0.05 * (self._noise / 0.005) ** 0.3)
        interior = (slice(self._blur.margin, -self._blur.margin),) * 2
        arrays = self._photo, self.latent, step, residual, self._observed, self._blur.radius
        photo, latent, step, residual, observed, radius = (values[..., *interior] for values in arrays)
        return create_prior_input(photo, latent, step, residual, observed, radius, self._measured_noise)

    def _fit_data(self, sigma: float) -> tuple[np.ndarray, np.ndarray]:
        """The data step `x - z`, and the residual that it leaves."""
        weights = self._observed * np.float32(sigma**2) / self._variance
        step, residual = np.stack([self._fit_channel(index, weights) for index in range(len(self.latent))], 1)
        # Only what the step cannot fit is an outlier: the residual before it still holds the blur.
        self._variance = np.maximum(self._min_variance, filter_box((residual**2).mean(0), 5))
        return step, residual

    def _fit_channel(self, channel: int, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        blur, gamma, latent, photo = self._blur, self._gamma, self.latent[channel], self._photo[channel]
        predicted = predict_photo(blur, latent[None], gamma)[0]
        is_free = find_clipped(photo) & (photo < predicted)  # Any light above white fits a clipped pixel.
        is_fitted = self._observed & ~is_free
        residual, slope = (photo - predicted) * is_fitted, compute_response_slope(latent, gamma)
        output_slope = 1 / compute_response_slope(np.maximum(predicted, photo), gamma)
        weights = weights * np.where(is_free, np.float32(0.05), output_slope)
        curvature = weights * output_slope
        step = solve_data_step(
            blur.blocks,
            (weights * residual).ravel(),
            curvature.ravel(),
            slope.ravel(),
            (1 / (1 + 0.2 * slope**2 * blur.apply_adjoint(curvature).clip(0))).ravel(),
            CG_ITERATION_COUNT,
        ).reshape(blur.shape)
        return step, residual - is_fitted * output_slope * blur.apply(slope * step)


def predict_photo(blur: BlurOperator, sharp: np.ndarray, gamma: float) -> np.ndarray:
    return encode_gamma(np.stack([blur.apply(plane) for plane in decode_gamma(sharp, gamma)]), gamma)


@jit
def solve_data_step(
    blocks: SparsePSFBlocks,
    weighted_residual: np.ndarray,
    weights: np.ndarray,
    slope: np.ndarray,
    preconditioner: np.ndarray,
    iteration_count: int,
) -> np.ndarray:
    """Preconditioned conjugate gradients for (S A' W A S + 1) step = S A' weighted_residual.

    `S` is the `slope` of the response. The vector updates are fused, which SciPy's solver cannot do.
    """
    size = len(slope)
    scratch, buffers = np.empty((2, size), np.float32), np.zeros((5, size), np.float32)
    step, residual, direction, product, blurred = buffers[0], buffers[1], buffers[2], buffers[3], buffers[4]
    apply_adjoint(blocks, weighted_residual, residual, scratch)
    norm = np.float32(1e-20)
    for i in range(size):
        residual[i] *= slope[i]
        direction[i] = residual[i] * preconditioner[i]
        product[i] = direction[i] * slope[i]
        norm += residual[i] * direction[i]
    for _ in range(iteration_count):
        apply_forward(blocks, product, blurred, scratch)
        for i in range(size):
            blurred[i] *= weights[i]
        apply_adjoint(blocks, blurred, product, scratch)
        curvature = np.float32(1e-20)
        for i in range(size):
            product[i] = product[i] * slope[i] + direction[i]
            curvature += product[i] * direction[i]
        alpha, new_norm = norm / curvature, np.float32(1e-20)
        for i in range(size):
            step[i] += alpha * direction[i]
            residual[i] -= alpha * product[i]
            new_norm += residual[i] * residual[i] * preconditioner[i]
        beta, norm = new_norm / norm, new_norm
        for i in range(size):
            direction[i] = residual[i] * preconditioner[i] + beta * direction[i]
            product[i] = direction[i] * slope[i]
    return step
