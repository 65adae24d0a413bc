"""The exponent of the camera response, given the blur (after Tai et al. 2013).

With a wrong exponent, bright areas spread too far or too little into dark ones. That leaves a known residual
at the frequencies that the blur removes, in proportion to the error in the exponent. A wrong kernel leaves a
similar residual, so a second measurement compares how sparse the deconvolved edges are.
"""

from dataclasses import replace

import numpy as np
from scipy import fft

from .._utils.threads import parallel_map
from .._utils.tiles import compute_power, filter_tiles_box, get_laplacian_spectrum
from ..deconvolution.l0_gradient import deconvolve_l0, taper_edges
from ..model.response import DEFAULT_GAMMA
from .edge_prediction import deconvolve_patches
from .hypothesis import Hypothesis
from .objective import compute_l0_terms
from .observation import Observation
from .patches import PatchBatch
from .spectral_likelihood import get_spectral_scale

REFERENCE_GAMMA = 1.6


def measure_gamma_from_edges(observation: Observation, hypothesis: Hypothesis) -> float:
    """From the L0 energy that the blur removes, with a linear response and with the default one."""
    scale = get_spectral_scale(hypothesis)

    def measure_gain(gamma: float) -> float:
        patches = replace(observation, gamma=gamma).extract_patches(scale, 56, 16, 12)
        energies = [
            compute_l0_terms(patches, deconvolve_patches(patches, h.compute_otf(patches)))[0]
            for h in (hypothesis.remove_blur(), hypothesis)
        ]
        return np.average(np.subtract(*energies), weights=(patches.masks**2).sum((1, 2)) + 1e-20)

    gains = parallel_map(measure_gain, (1.0, DEFAULT_GAMMA))
    return float(1.3 + 30 * (gains[1] - gains[0]))  # Calibrated on rendered scenes and real pairs.


def measure_gamma_from_residual(observation: Observation, hypothesis: Hypothesis) -> float:
    """One Gauss-Newton step from `REFERENCE_GAMMA`."""
    observation, scale = replace(observation, gamma=REFERENCE_GAMMA), get_spectral_scale(hypothesis)
    patches = observation.extract_patches(scale, 56, 16, 20, by_layer=hypothesis.has_parallax)
    gradient, curvature = np.sum(
        parallel_map(lambda chunk: _correlate(chunk, hypothesis), patches.chunks), axis=0
    )
    return float(REFERENCE_GAMMA * (1 + gradient / (curvature + 1e-20)))


def _correlate(patches: PatchBatch, hypothesis: Hypothesis) -> tuple[float, float]:
    """The weighted products of the predicted residual with the observed one, and with itself."""
    otf = hypothesis.compute_otf(patches)
    spectra = taper_edges(patches.tiles, patches.spectra, otf, patches.margin)
    sharp = deconvolve_l0(spectra, otf, 1.5 * patches.energy)[0].clip(0.004)
    blurred, blurred_derivative = fft.irfft2(fft.rfft2(np.stack([sharp, sharp * np.log(sharp)])) * otf)
    blurred, damping = blurred.clip(1e-3), 0.01 * get_laplacian_spectrum(patches.tiles.shape[1]) + 1e-9
    stopband = damping / (compute_power(otf) + damping)
    predicted = fft.irfft2(fft.rfft2(blurred_derivative - blurred * np.log(blurred)) * stopband)
    observed = fft.irfft2(spectra * stopband)
    variance = (
        filter_tiles_box(observed**2, 15) + 0.3 * patches.compute_means(observed**2)[:, None, None] + 1e-12
    )
    gradient, curvature = (
        float(patches.compute_means(predicted * v / variance).sum()) for v in (observed, predicted)
    )
    return gradient, curvature
