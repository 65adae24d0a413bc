"""The objective of the M-step (12), which compares motions for one partition. Lower is better.

    31 log(L0 energy) - 12 log(edge strength) - 2 log(Wiener gain) + 7 (predicted log error)
        + 10 (spectral cost) + prior on the blur lengths

The terms on edges see the kernels' phase, which the spectra do not. They are read in luminance, in chroma
and along the layers' borders. The weights are fitted on rendered scenes; retraining `edges.onnx` shifts them.
"""

from dataclasses import dataclass, replace
from itertools import combinations, product

import numpy as np
from scipy import ndimage

from .._utils.threads import parallel_map
from .._utils.tiles import compute_squared_gradients
from .edge_prediction import LatentPatches, deconvolve_patches, predict_log_error
from .hypothesis import Hypothesis
from .observation import Observation
from .patches import PatchBatch
from .spectral_likelihood import SpectralLikelihood

EDGE_WEIGHTS = np.array([31, -12, -2, 7])
SPECTRAL_WEIGHT = 10
ORDERED_PENALTY = 0.5  # Trajectories were fitted to the spectra, which therefore favour them.
MAX_RADIUS = 24
PATCH_COUNT = 18
SCREENING_MARGIN = 1.5  # The other patches seldom change a difference of costs by more.


@dataclass(frozen=True, eq=False)
class _Chunk:
    """Patches and their weights. Those on borders lie between these `pairs` of layers."""

    patches: PatchBatch
    weights: np.ndarray
    pairs: tuple[tuple[int, int], ...]

    def compute_cost(self, hypothesis: Hypothesis) -> float:
        if self.pairs:  # A border is the nearer layer's outline, and has its blur.
            lengths = hypothesis.lengths
            owners = [max(pair, key=lengths.__getitem__) for pair in self.pairs]
            hypothesis = replace(hypothesis, inverse_depths=hypothesis.inverse_depths[owners])
        return float(EDGE_WEIGHTS @ compute_edge_terms(self.patches, hypothesis) @ self.weights)


def _split_into_chunks(
    patches: PatchBatch, weight: np.ndarray | float, pairs: tuple[tuple[int, int], ...] = ()
) -> list[_Chunk]:
    weights = weight * (patches.masks**2).sum((1, 2)) * patches.energy**0.25
    parts = np.split(weights, np.cumsum([len(chunk) for chunk in patches.chunks[:-1]], dtype=int))
    return [_Chunk(chunk, part, pairs) for chunk, part in zip(patches.chunks, parts, strict=True)]


def compute_edge_terms(patches: PatchBatch, hypothesis: Hypothesis) -> np.ndarray:
    """(4, patches): the logs of the L0 energy, the edge strength, the Wiener gain and the predicted error."""
    latents = deconvolve_patches(patches, hypothesis.compute_otf(patches))
    return np.stack(
        [*compute_l0_terms(patches, latents), latents.log_gain, predict_log_error(patches, latents)]
    )


def compute_l0_terms(patches: PatchBatch, latents: LatentPatches) -> tuple[np.ndarray, np.ndarray]:
    """Each patch's log L0 energy and log edge strength."""
    edges = compute_squared_gradients(latents.latent) / patches.energy[:, None, None]
    energy = patches.compute_means(latents.residual**2) / patches.energy + patches.compute_means(
        edges / (edges + 0.1)
    )
    return np.log(energy + 1e-6), np.log(patches.compute_means(edges) + 0.01)


class MotionObjective:
    """Evaluates hypotheses at the finest scale, up to `max_scale`, that holds the kernels of `candidates`."""

    def __init__(
        self, observation: Observation, max_scale: float, candidates: list[Hypothesis], *, use_borders: bool
    ) -> None:
        radius = max(candidate.radius for candidate in candidates)
        # Seen too closely, a large photo rewards a blur that fits only the sharp turns of the true one.
        scale = min(
            max_scale, MAX_RADIUS / max(radius, 1), max(1150 / max(observation.shape), 6 / max(radius, 1))
        )
        margin = 20 if radius * scale > 15 else 12
        luminance = observation.extract_patches(scale, 56, margin, PATCH_COUNT)
        self._observation, self._chunks = observation, _split_into_chunks(luminance, 1)
        self._edge_costs: dict[tuple[Hypothesis, _Chunk], float] = {}
        self._other_costs: dict[Hypothesis, float] = {}
        if len(observation.planes) == 3:  # A pattern can favour a wrong blur, but rarely in both.
            chroma = observation.extract_chroma().extract_patches(scale, 56, margin, PATCH_COUNT // 2)
            signal = chroma.energy / (chroma.energy + 0.03 * luminance.energy.mean() + 10 * chroma.noise**2)
            self._chunks += _split_into_chunks(chroma, 2 * signal) if signal.mean() > 0.3 else []
        if use_borders and len(observation.mattes) > 1:
            pairs, strips = find_border_strips(observation, 9 / scale, 3)
            borders = replace(observation, mattes=strips).extract_patches(scale, 56, margin, PATCH_COUNT // 3)
            self._chunks += _split_into_chunks(borders, 1.5, pairs)
        self._likelihood = SpectralLikelihood(observation, scale, size=48, core=100, count=24)

    def rank(self, hypotheses: list[Hypothesis], min_improvement: float = 0.0) -> list[Hypothesis]:
        """Best first, without duplicates. To pass the first, another must cost `min_improvement` less.

        All are screened on the first chunk of patches. Only those near the best are evaluated on the rest.
        """
        first, ranked = hypotheses[0], list(dict.fromkeys(hypotheses))
        count = len(ranked)
        for chunk_count in (1, len(self._chunks)):
            if count > 1:
                costs = self.compute_costs(ranked[:count], chunk_count)
                costs -= [min_improvement * (h is first) for h in ranked[:count]]
                ranked[:count] = [ranked[index] for index in np.argsort(costs, kind="stable")]
                count = int((costs < costs.min() + SCREENING_MARGIN).sum())
        return ranked

    def compute_costs(self, hypotheses: list[Hypothesis], chunk_count: int) -> np.ndarray:
        """The objective, with its edge terms from the first `chunk_count` chunks of patches."""
        chunks = self._chunks[:chunk_count]
        jobs = [job for job in product(hypotheses, chunks) if job not in self._edge_costs]
        self._edge_costs.update(
            zip(jobs, parallel_map(lambda job: job[1].compute_cost(job[0]), jobs), strict=True)
        )
        if new := [h for h in hypotheses if h not in self._other_costs]:
            priors = [ORDERED_PENALTY * h.is_ordered + self._compute_length_prior(h) for h in new]
            costs = SPECTRAL_WEIGHT * self._likelihood.compute_mean_costs(new) + priors
            self._other_costs.update(zip(new, costs, strict=True))
        total_weight = sum(chunk.weights.sum() for chunk in chunks) + 1e-30
        return np.array(
            [
                sum(self._edge_costs[h, chunk] for chunk in chunks) / total_weight + self._other_costs[h]
                for h in hypotheses
            ]
        )

    def _compute_length_prior(self, hypothesis: Hypothesis) -> float:
        (apparent, weights), lengths = self._observation.apparent_lengths, hypothesis.lengths
        # A soft scene looks slightly blurred even when it is sharp, so short blurs may fall further short.
        slack = np.where(lengths < apparent, 6, 2) / self._observation.blur_lengths.scale
        excess = np.abs(np.log((lengths + slack) / (apparent + slack)) - 0.03)
        return 10 * float(np.average((excess - 0.2).clip(0) ** 2, weights=weights**0.5))


def find_border_strips(
    observation: Observation, sigma: float, count: int
) -> tuple[tuple[tuple[int, int], ...], np.ndarray]:
    """The `count` pairs of layers with the longest borders, and a matte `sigma` pixels wide along each."""
    layer_count, _, width = observation.mattes.shape
    masks = np.asarray(observation.mattes.argmax(0) == np.arange(layer_count)[:, None, None], np.float32)
    masks = ndimage.gaussian_filter(masks, max(0.7, sigma * width / observation.shape[1]), axes=(1, 2))
    pairs = sorted(combinations(range(layer_count), 2), key=lambda pair: -np.vdot(*masks[list(pair)]))[:count]
    return tuple(pairs), np.stack([4 * masks[first] * masks[second] for first, second in pairs])
