"""shake.json: logistic regression of whether a photo is blurred, on `ShakeEvidence.compute_features()`."""

import json

import cv2
import numpy as np
from PIL import Image
from scipy import ndimage, optimize

from napari_depthdeblur import Settings, read_photo
from napari_depthdeblur.conversion import normalize_image
from napari_depthdeblur.estimation.initialization import estimate_constant_depth
from napari_depthdeblur.estimation.survey import survey_photo
from napari_depthdeblur.model.psf import splat_centered_kernels
from napari_depthdeblur.model.response import DEFAULT_GAMMA
from napari_depthdeblur.motion.shake_evidence import measure_shake_evidence
from napari_depthdeblur.steps import run_to_completion

from .camera import compress_jpeg
from .imaging import sample_log_uniform
from .photos import read_rgb
from .trajectories import UNIFORM_WEIGHTS, UNIT_DISC, sample_pose_weights, sample_trajectory

EXAMPLE_COUNT = 400
LABELLED_WEIGHT = 3  # Relative to a simulated crop.


def sample_crop(rng, path, gamma):
    """A linear RGB crop, near the photo's own resolution, so that it keeps its softness and artefacts."""
    photo, size = read_rgb(path), int(rng.integers(280, 420))
    span = size * sample_log_uniform(rng, 0.67, 2.2) * np.array([1, 0.6 if rng.random() < 0.2 else 1])
    span *= min(1, *(photo.size / (span + 1)))
    corner = rng.uniform(0.25, 0.75, 2) * (photo.size - span)
    crop = photo.resize((size, size), Image.Resampling.LANCZOS, (*corner, *(corner + span)))
    linear = (np.float32(crop) / 255) ** gamma * rng.choice([1, 1, 0.2, 1.5])
    return ndimage.gaussian_filter(linear, rng.choice([0, 0.6, 1, 1.5]), axes=(0, 1))


def sample_kernel(rng):
    """A shake, or one time in eight a defocus disc."""
    if rng.random() < 1 / 8:
        trajectory, weights = UNIT_DISC * rng.uniform(2.5, 5), UNIFORM_WEIGHTS
    else:
        weights = sample_pose_weights(rng)
        trajectory = sample_trajectory(rng, weights) * sample_log_uniform(rng, 4, 28)
    return splat_centered_kernels(trajectory[None], weights, 20)[0]


def simulate_photo(rng, path, is_blurred):
    gamma = 1.0 if is_blurred and rng.random() < 0.25 else DEFAULT_GAMMA
    linear = sample_crop(rng, path, gamma)
    if is_blurred:
        linear = cv2.filter2D(linear, -1, sample_kernel(rng))
    planes = linear.transpose(2, 0, 1).clip(0) ** (1 / gamma)
    noise = ndimage.gaussian_filter(rng.normal(size=planes.shape), rng.choice([0, 0.7]), axes=(1, 2))
    planes = (planes + noise / noise.std() * sample_log_uniform(rng, 0.0015, 0.012)).clip(0, 1)
    if rng.random() < 0.4:
        planes = compress_jpeg(planes, rng.integers(40, 96))
    return np.uint8(np.rint(255 * planes.transpose(1, 2, 0)))


def measure_features(image):
    """With the package's installed networks: the evidence for its constant-depth estimate."""
    normalized = normalize_image(image)
    observation = survey_photo(normalized.planes, normalized.observed).create_observation(0, None)
    hypothesis = run_to_completion(estimate_constant_depth(observation, None, Settings()))
    return measure_shake_evidence(observation, hypothesis).compute_features()


def create_examples(paths, shaken_paths, unshaken_paths, simulated_count, rng):
    """Features (examples, features), labels and weights."""
    labels = [index % 2 for index in range(simulated_count)]
    features = [measure_features(simulate_photo(rng, rng.choice(paths), label)) for label in labels]
    features += [measure_features(read_photo(path).image) for path in shaken_paths + unshaken_paths]
    labels += [1] * len(shaken_paths) + [0] * len(unshaken_paths)
    weights = np.where(np.arange(len(labels)) < simulated_count, 1, LABELLED_WEIGHT)
    return np.array(features), np.array(labels), weights


def fit_model(features, labels, weights, max_step_count):
    """With an L2 penalty on the coefficients of the standardised features, and none on the bias."""
    design = np.column_stack([features, np.ones(len(features))])

    def compute_cost(coefficients):
        margins = (2 * labels - 1) * (design @ coefficients)
        return weights @ np.logaddexp(0, -margins) + np.square(coefficients * design.std(0)).sum()

    result = optimize.minimize(compute_cost, np.zeros(design.shape[1]), options={"maxiter": max_step_count})
    print(f"{np.sum((design @ result.x > 0) != labels)} of {len(labels)} training examples are misclassified")
    *coefficients, bias = result.x.round(3).tolist()
    return {"weights": coefficients, "bias": bias}


def write_model(model, path):
    path.write_text(json.dumps(model) + "\n")
