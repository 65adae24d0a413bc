"""The features of the criterion: how much better a blur fits the photo than four control blurs do.

Some kernel fits any photo better than none, because scenes are soft, defocused or streaked. A real blur is
also a sharp optimum: the same kernel fits much worse when it is rescaled, rotated or reflected.
"""

from dataclasses import dataclass, replace

import numpy as np

from .._utils.threads import parallel_map
from .edge_fit import get_edge_scale
from .hypothesis import Hypothesis
from .objective import compute_edge_terms
from .observation import Observation
from .spectral_likelihood import SpectralLikelihood, get_spectral_scale

SHORTER, LONGER = 0.6, 1.4


@dataclass(frozen=True)
class ShakeEvidence:
    """The longest kernel's `length` in measured pixels, and the controls' costs less the blur's own.

    The spectral likelihood gives `spectral_gain` over the delta kernel, `shorter_gain` and `rotated_gain`.
    The predicted log error gives `error_gain` over the delta kernel, and `reflected_gain`. The log L0 energy
    gives `longer_gain`.
    """

    length: float
    spectral_gain: float
    shorter_gain: float
    rotated_gain: float
    error_gain: float
    reflected_gain: float
    longer_gain: float

    def compute_features(self) -> np.ndarray:
        """The length and the spectral gains saturate where more of them is no more evidence."""
        spectral = np.arcsinh(
            10 * np.array([max(self.spectral_gain, 0), self.shorter_gain, self.rotated_gain])
        )
        length = np.log(min(np.hypot(self.length, 1), 12))
        return np.array([length, *spectral, self.error_gain, self.reflected_gain, self.longer_gain])


def measure_shake_evidence(observation: Observation, hypothesis: Hypothesis) -> ShakeEvidence:
    motion, delta, quarter_turn = hypothesis.motion, hypothesis.remove_blur(), np.array([[0, -1], [1, 0]])
    shorter, longer, rotated = (
        replace(hypothesis, motion=control)
        for control in (
            motion.amplify(SHORTER),
            motion.amplify(LONGER),
            replace(
                motion, shift=motion.shift @ quarter_turn, pan=motion.pan @ quarter_turn, roll=0 * motion.roll
            ),
        )
    )
    likelihood = SpectralLikelihood(observation, get_spectral_scale(hypothesis), size=40, core=100, count=16)
    costs = likelihood.compute_mean_costs([hypothesis, delta, shorter, rotated])

    scale = min(get_edge_scale(hypothesis), 24 / max(hypothesis.radius, 1))
    patches = observation.extract_patches(scale, 56, 20 if hypothesis.radius * scale > 15 else 12, 12)
    terms = parallel_map(
        lambda h: compute_edge_terms(patches, h), [hypothesis, delta, hypothesis.reflect(), longer]
    )
    energy, _, _, error = np.average(terms, axis=2, weights=(patches.masks**2).sum((1, 2)) + 1e-20).T
    gains = [*(costs[1:] - costs[0]), *(error[1:3] - error[0]), energy[3] - energy[0]]
    return ShakeEvidence(float(hypothesis.lengths.max() * scale), *map(float, gains))
