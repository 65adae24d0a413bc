"""The last prior step of the splitting, learned (after Vasu et al. 2018).

A network reads the latent image, the last data step and its residual. It returns the restored image and the
squared error that remains. It was trained for the posterior mean, on kernels and layers with errors, so it
falls back towards the photo where the model does not fit.
"""

from dataclasses import dataclass

import numpy as np

from .._utils.resampling import filter_box
from ..model.noise import measure_coarse_noise
from ..networks.inference import run_network, shuffle_pixels

MAX_RADIUS = 10  # Few training examples have larger kernels.


@dataclass(frozen=True, eq=False)
class PriorInput:
    """The network's `features` (16, H, W) describe `latent`, in units of the local `contrast`."""

    latent: np.ndarray
    features: np.ndarray
    contrast: np.ndarray


def create_prior_input(
    photo: np.ndarray,
    latent: np.ndarray,
    step: np.ndarray,
    residual: np.ndarray,
    observed: np.ndarray,
    radius: np.ndarray,
    noise: float,
) -> PriorInput:
    """Images are (channels, H, W), with sides that are multiples of 16. `radius` is the kernels' RMS."""
    mean, peak = filter_box(photo, 17), photo.max(0)
    contrast = np.sqrt(filter_box(np.square(photo - mean).mean(0), 49).clip(0) + 0.006**2)
    features = np.empty((16, *observed.shape), np.float32)
    features[0:3], features[3:6], features[6:9] = 2 * step, photo - latent, latent - mean
    features[9] = 6 * residual.mean(0)
    features[:10] = (features[:10] / contrast).clip(-16, 16)
    features[10:] = (
        3 * np.minimum(peak, 1.5) - 1.5,
        np.where(observed, 2 * (np.abs(peak - 1) < 0.03), -2),
        np.log(contrast) / 1.5 + 2,
        np.log(noise / contrast) / 1.5 + 1.3,
        np.log(np.minimum(radius, MAX_RADIUS) + 0.5) - 1,
        np.log(measure_coarse_noise(photo) / contrast) / 1.5 + 1,
    )
    return PriorInput(latent, features, contrast)


def apply_learned_prior(inputs: PriorInput) -> tuple[np.ndarray, np.ndarray]:
    """The restored planes, and their expected squared error at a quarter of the size."""
    pixels, log_errors = run_network("restoration", features=inputs.features[None])
    update = compute_update(shuffle_pixels(pixels), inputs.features[None])[0]
    update = update if len(inputs.latent) == 3 else update.mean(0)
    return inputs.latent + inputs.contrast * update, np.exp(decode_log_error(log_errors[0, 0]).clip(max=-2))


def compute_update(outputs: np.ndarray, features: np.ndarray) -> np.ndarray:
    """A gated part of the data step and of the way back to the photo, plus a correction. NCHW."""
    gated = (1 + outputs[:, 3:4]) * features[:, 0:3] + outputs[:, 4:5] * features[:, 3:6]
    return 0.3 * (gated + outputs[:, :3])


def decode_log_error(outputs: np.ndarray) -> np.ndarray:
    return 2 * outputs - 7
