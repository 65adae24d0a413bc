"""restoration.onnx: the sharp image, from the last iterate of the package's solver under an inexact model."""

from dataclasses import replace
from functools import partial

import numpy as np
import torch
from scipy import fft, ndimage
from torch.nn import functional

from napari_depthdeblur._utils.resampling import crop_padded
from napari_depthdeblur._utils.tiles import create_taper, get_laplacian_spectrum
from napari_depthdeblur.deconvolution.hqs import HQSSolver
from napari_depthdeblur.deconvolution.learned_prior import compute_update, decode_log_error
from napari_depthdeblur.estimation.candidate import Candidate
from napari_depthdeblur.estimation.initialization import estimate_constant_depth
from napari_depthdeblur.estimation.survey import survey_photo
from napari_depthdeblur.model.blur_operator import BlurOperator
from napari_depthdeblur.model.camera_motion import Motion
from napari_depthdeblur.model.noise import measure_noise
from napari_depthdeblur.model.scene import LayeredScene
from napari_depthdeblur.settings import Settings
from napari_depthdeblur.steps import run_to_completion

from .examples import compute_weighted_mean
from .imaging import (
    CANVAS_SIZE,
    MARGIN,
    SAMPLE_SIZE,
    apply_otf,
    filter_gaussian,
    remove_margin,
    sample_field,
    sample_log_uniform,
)
from .networks import RestorationUNet
from .optimization import Recipe
from .registration import find_shift
from .simulator import render_sample
from .trajectories import perturb_trajectories, sample_trajectory


def sample_near_mask(rng, sample):
    """The near layer as a segmentation would give it: displaced borders, wrong regions, or nothing."""
    is_layered = len(sample.layers) > 1
    if rng.random() > (0.92 if is_layered else 0.05):
        return np.zeros_like(sample.observed)
    if is_layered and rng.random() < 0.2:
        return sample.labels > 0
    outline = sample.layers[1].outline.clip(-0.7, 0.7) if is_layered else sample_field(rng, 3)
    error = sample_field(rng, 14) + 0.3 * sample_field(rng, 40) + sample_field(rng, 4) + rng.normal()
    return remove_margin(
        filter_gaussian(outline, rng.uniform(0, 4)) + error * sample_log_uniform(rng, 0.005, 0.25) > 0
    )


def sample_estimate(rng, sample, severity):
    """The `Motion` and `LayeredScene` of an estimator with errors, including outright failures."""
    near_mask = sample_near_mask(rng, sample)
    trajectories = np.stack([sample.find_dominant_layer(mask)[1] for mask in (~near_mask, near_mask)])
    (far, near), weights = perturb_trajectories(rng, trajectories, sample.weights, severity)
    if rng.random() < 0.015:
        far, near = -far, -near
    if rng.random() < 0.02:
        far = near = sample_trajectory(rng, weights) * rng.uniform(2, 29)
    optics = {"softness": rng.choice([0, -0.2, -0.3]), "gamma": sample.sample_assumed_gamma(rng)}
    scene = LayeredScene(np.uint8(near_mask), np.float32([0, 1])[:, None, None])
    return Motion(near - far, far, 0 * weights, weights, **optics), scene


def estimate_constant_blur(rng, sample):
    """The package's own first estimate. Its errors look sharper than random ones, above all with parallax."""
    observation = survey_photo(sample.blurry, sample.observed).create_observation(0, None)
    observation = replace(observation, gamma=sample.sample_assumed_gamma(rng))
    hypothesis = run_to_completion(estimate_constant_depth(observation, None, Settings(iterations=3)))
    candidate = Candidate(observation, hypothesis)
    return candidate.create_motion(), candidate.create_scene()


def compress_highlights(image):
    return image.clip(max=1) + 0.15 * (image - 1).clip(min=0)


def align_target(target, restored):
    """Shift `target` onto `restored`: a blind method determines a kernel only up to a translation."""
    taper, laplacian = create_taper(SAMPLE_SIZE, 0, 12), get_laplacian_spectrum(SAMPLE_SIZE)
    gray = np.stack([restored, target]).clip(0, 1).mean(1)
    spectra = torch.from_numpy(fft.rfft2((gray - filter_gaussian(gray, 5)) * np.outer(taper, taper)))
    shift = find_shift(spectra[1], spectra[0], torch.from_numpy(laplacian / (laplacian + 0.3)), 4).tolist()
    otf = ndimage.fourier_shift(
        np.ones((CANVAS_SIZE, CANVAS_SIZE // 2 + 1), np.complex64), shift, CANVAS_SIZE
    )
    return remove_margin(apply_otf(np.pad(target, [(0, 0), *[(MARGIN, MARGIN)] * 2], "reflect"), otf))


def create_example(rng, scenes):
    severity = sample_log_uniform(rng, *((0.01, 0.35) if rng.random() < 0.88 else (0.35, 1.2)))
    sample = render_sample(rng, scenes, slope_scale=min(1, 1.5 * severity))
    planes, observed = sample.hide_static_pixels()
    motion, scene = (
        estimate_constant_blur(rng, sample)
        if rng.random() < 0.26 / len(sample.layers)
        else sample_estimate(rng, sample, severity)
    )
    blur = BlurOperator(motion, scene, np.s_[0:SAMPLE_SIZE, 0:SAMPLE_SIZE])
    photo, is_observed = crop_padded(planes, blur.canvas), crop_padded(observed, blur.canvas)
    solver = HQSSolver(blur, photo, is_observed, motion.gamma, measure_noise(planes))
    list(solver.iterate_sparse())
    inputs = solver.prepare_learned()
    target = align_target(compress_highlights(sample.sharp), inputs.latent)
    example = {
        "features": inputs.features,
        "latent": np.broadcast_to(inputs.latent, (3, *observed.shape)),
        "target": np.broadcast_to(target, (3, *observed.shape)),
        "maps": np.stack([inputs.contrast, observed]),
    }
    return example


def compute_error_loss(log_errors, squared_error):
    """The likelihood of an exponential distribution, whose optimum is the expected squared error."""
    log_ratio = (functional.avg_pool2d(squared_error, 4) + 1e-5).log() - log_errors
    return log_ratio.clamp(max=3).exp() * (1 + (log_ratio - 3).relu()) - log_ratio


def compute_loss(predict_outputs, buffer):
    batch, order = buffer.sample_batch(96), buffer.rng.permutation(3).tolist()
    features = batch["features"][:, [*order, *np.add(order, 3), *np.add(order, 6), *range(9, 16)]]
    target, (contrast, observed) = batch["target"][:, order], batch["maps"].split(1, 1)
    pixels, log_errors = predict_outputs(features)
    restored = batch["latent"][:, order] + contrast * compute_update(
        functional.pixel_shuffle(pixels, 2), features
    )
    error = compress_highlights(restored) - target
    compute_means = partial(compute_weighted_mean, axes=(1, 2, 3))
    squared_error = (restored.detach().clamp(0, 1) - target.clamp(max=1)).square().mean(1, True) * observed
    error_loss = compute_error_loss(decode_log_error(log_errors), squared_error)
    # The logarithms give each example the same weight, as a mean PSNR does.
    return (
        0.8 * (compute_means(error.square(), observed + 0.05) + 1e-4).log()
        + 0.4 * (compute_means(error.abs(), observed + 0.05) + 4e-3).log()
        + 0.1 * compute_means(error_loss, functional.avg_pool2d(observed, 4))
    ).mean()


RECIPE = Recipe(RestorationUNet, create_example, compute_loss, 1.3e-3, steps_per_example=4)
