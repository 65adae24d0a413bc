"""edges.onnx: sharp gradients, trained through their kernel fit, and a rating of the input kernel."""

from functools import partial

import torch
from torch.fft import fftfreq, irfft2, rfft2
from torch.nn import functional

from napari_depthdeblur._utils.tiles import compute_gradients, get_laplacian_spectrum
from napari_depthdeblur.motion.edge_prediction import deconvolve_patches, upsample
from napari_depthdeblur.motion.normal_equations import compute_directional_weights

from .episodes import ERROR_TYPES, Episode
from .networks import SmallUNet
from .optimization import Recipe
from .registration import compute_aligned_error

SOLVER_ITERATION_COUNT = 14


def resize_kernel(kernel, size):
    """Crop or zero-pad a kernel whose origin is at [0, 0]."""
    count = min(size, len(kernel))
    lags, resized = torch.arange(count) - count // 2, kernel.new_zeros(size, size)
    resized[lags[:, None], lags] = kernel[lags[:, None], lags]
    return resized


def decode_edges(outputs, patches, latents):
    """The differentiable form of the package's `predict_edges`."""
    gain, *corrections = functional.pixel_shuffle(outputs[:, :12], 2).unbind(1)
    gradients = torch.from_numpy(compute_gradients(latents.latent)) * (1 + gain)
    gradients = gradients + torch.from_numpy(upsample(latents.contrast)) * torch.stack(corrections)
    weights = functional.interpolate(2 * outputs[:, 12:13].sigmoid(), scale_factor=2)[:, 0]
    return gradients, torch.from_numpy(patches.masks) * weights


def compute_normal_equations(gradients, masks, patches, otf, size):
    """The differentiable form of the package's `GradientDataTerm`, summed over patches and regularised."""
    residual = (torch.from_numpy(compute_gradients(patches.tiles)) - irfft2(otf * rfft2(gradients))) * masks
    residual_spectra, spectra = rfft2(residual), rfft2(gradients * masks)
    variance = residual.square().sum((0, 2, 3)) / (masks.square().sum((1, 2)) + 1e-12)
    weights = (variance / (variance.mean() + 1e-12) + 0.1)[:, None, None] ** -0.8
    weights = weights * torch.from_numpy(compute_directional_weights(residual_spectra.detach().numpy()))
    auto = (spectra * spectra.conj()).sum(0) * weights
    cross = (residual_spectra * spectra.conj()).sum(0) * weights + otf * auto
    auto, cross = (resize_kernel(irfft2(terms.sum(0)), size) for terms in (auto, cross))
    energy, laplacian = auto[0, 0] + 1e-12, torch.from_numpy(get_laplacian_spectrum(size))
    return rfft2(auto / energy).real.clamp(0) + 0.003 + 0.03 * laplacian, cross / energy


def solve_kernel(auto, cross, estimate, radius):
    """A non-negative kernel, by a few accelerated projected gradient steps from `estimate`."""
    distances = fftfreq(len(cross), 1 / len(cross)).abs()
    support = torch.maximum(distances[:, None], distances) <= radius + 2
    kernel = extrapolated = estimate
    for iteration in range(SOLVER_ITERATION_COUNT):
        gradient = irfft2(auto * rfft2(extrapolated)) - cross
        previous, kernel = kernel, (extrapolated - gradient / auto.max()).relu() * support
        extrapolated = kernel + iteration / (iteration + 3) * (kernel - previous)
    kernel = kernel * (kernel > 0.02 * kernel.max())
    return kernel / (kernel.sum() + 1e-9)


def measure_errors(kernel, estimate, true_kernel):
    """The errors of `kernel` and `estimate`, and the log error of a Wiener restoration with `estimate`."""
    size, (otf, estimated_otf, true_otf) = len(kernel), map(rfft2, (kernel, estimate, true_kernel))
    laplacian = torch.from_numpy(get_laplacian_spectrum(size))
    scene_power = (laplacian > 0) / (laplacian + 0.02) * torch.tensor([1] + [2] * (size // 2)) / size**2
    weights = scene_power / (true_otf.abs().square() + 0.05 * laplacian)
    errors = [
        compute_aligned_error(candidate, true_otf, weights) + 0.02 for candidate in (otf, estimated_otf)
    ]
    wiener = estimated_otf.conj() / (estimated_otf.abs().square() + 0.02 * laplacian + 1e-6)
    bias = ((1 - (estimated_otf * wiener).real).square() * scene_power).sum()
    mismatch = compute_aligned_error(true_otf * wiener, estimated_otf * wiener, scene_power)
    return *errors, (mismatch + 0.3 * bias + 0.01).log() + 1.5


def update_kernel(predict_outputs, episode, estimate):
    """The next kernel, its error, its log ratio to the error of `estimate`, and the rating's error."""
    patches, estimate = episode.patches, torch.from_numpy(estimate)
    otf = rfft2(resize_kernel(estimate, patches.tiles.shape[-1]))
    latents = deconvolve_patches(patches, otf.repeat(len(patches), 1, 1).numpy())
    outputs = predict_outputs(torch.from_numpy(latents.features))[0].cpu()
    equations = compute_normal_equations(
        *decode_edges(outputs, patches, latents), patches, otf, len(estimate)
    )
    kernel = solve_kernel(*equations, estimate, episode.radius)
    error, initial_error, log_error = measure_errors(kernel, estimate, torch.from_numpy(episode.kernel))
    weights = torch.from_numpy(patches.masks[:, ::2, ::2]).square()
    rating = ((outputs[:, 13] * weights).sum((1, 2)) / (weights.sum((1, 2)) + 1e-20)).mean()
    return kernel, error, (error / initial_error).log(), rating - log_error


def compute_loss(predict_outputs, buffer):
    losses, rng = [], buffer.rng
    for episode in buffer.sample_examples():
        # The package compares ratings of kernels on the same patches, so their difference weighs most.
        alternative = episode.sample_estimate(rng, rng.choice(ERROR_TYPES, p=[0.12, 0.13, 0.45, 0.25, 0.05]))
        updates = [
            update_kernel(predict_outputs, episode, estimate) for estimate in (episode.estimate, alternative)
        ]
        kernels, errors, log_ratios, rating_errors = map(torch.stack, zip(*updates, strict=True))
        rating_loss = functional.smooth_l1_loss(*rating_errors, beta=0.2) + 0.2 * rating_errors.abs().mean()
        losses.append(log_ratios.mean() + rating_loss)
        has_diverged = errors[0] > 3 or not kernels[0].any()
        episode.update_estimate(alternative if has_diverged else kernels[0].detach().numpy())
    return torch.stack(losses).mean()


RECIPE = Recipe(
    partial(SmallUNet, 21, 14, 3),
    Episode,
    compute_loss,
    1.2e-3,
    steps_per_example=1.7,
    batch_size=2,
    capacity=120,
)
