"""One explanation of the photo, as it passes through Algorithm 1."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..model.camera_motion import Motion
from ..model.scene import LayeredScene
from ..motion.edge_fit import get_edge_scale
from ..motion.hypothesis import Hypothesis
from ..motion.observation import ONE_LAYER, Observation
from ..motion.shake_evidence import ShakeEvidence, measure_shake_evidence
from ..segmentation.labels import compute_labels

SPLAT_VARIANCE = 0.09  # What one bilinear splat adds to a kernel, less the part that does no harm.


@dataclass(frozen=True, eq=False)
class Candidate:
    """A hypothesis with its layers. The `observation` holds the same `mattes`, and the camera response.

    `is_automatic` layers may move freely.
    `changes` is the EM loop's history. `costs` (layers, LEVELS) is the last E-step's negative log posterior.
    `is_textured` tells which finished layers show a blur of their own.
    """

    observation: Observation
    hypothesis: Hypothesis
    mattes: np.ndarray = field(default_factory=ONE_LAYER.copy)
    is_automatic: bool = False
    changes: tuple[float, ...] = ()
    costs: np.ndarray | None = None
    is_textured: np.ndarray | None = None
    doubt: float = 0.0

    @property
    def textured_layers(self) -> np.ndarray:
        """The indices of the layers that are evidence. A plain one shows only its neighbours' outlines."""
        return np.arange(len(self.mattes)) if self.is_textured is None else np.flatnonzero(self.is_textured)

    @cached_property
    def evidence(self) -> ShakeEvidence:
        layers = self.textured_layers
        return measure_shake_evidence(
            replace(self.observation, mattes=self.observation.mattes[layers]),
            replace(self.hypothesis, inverse_depths=self.hypothesis.inverse_depths[layers]),
        )

    def replace_mattes(self, mattes: np.ndarray) -> Candidate:
        observation = self.observation.replace_mattes(mattes)
        return replace(self, observation=observation, mattes=mattes, costs=None, is_textured=None)

    def remove_empty_layers(self) -> Candidate:
        present = np.unique(self.mattes.argmax(0))
        if len(present) == len(self.mattes):
            return self
        return replace(
            self.replace_mattes(self.mattes[present] / self.mattes[present].sum(0)),
            hypothesis=replace(self.hypothesis, inverse_depths=self.hypothesis.inverse_depths[present]),
            costs=None if self.costs is None else self.costs[present],
            is_textured=None if self.is_textured is None else self.is_textured[present],
        )

    def replace_gamma(self, gamma: float) -> Candidate:
        return replace(self, observation=replace(self.observation, gamma=gamma))

    def equalize_depths(self) -> Candidate:
        """The same layers, each with the blur of the textured layers' mean inverse depth."""
        depths, layers = self.hypothesis.inverse_depths, self.textured_layers
        mean = np.average(depths[layers], weights=self.observation.areas[layers])
        motion = self.hypothesis.motion.remove_parallax(mean)
        return replace(self, hypothesis=replace(self.hypothesis, motion=motion).broadcast_layers(len(depths)))

    def remove_parallax(self) -> Candidate:
        hypothesis = self.equalize_depths().hypothesis.broadcast_layers(1)
        return replace(self.replace_mattes(ONE_LAYER), hypothesis=hypothesis)

    def create_motion(self) -> Motion:
        """The motion for the blur operator.

        Poses measured on a reduced image stand for all those between them. At full size the blur of
        splatting is cancelled instead, twice for unordered poses, which were fitted on the pixel grid.
        """
        softness = 0.25 * (get_edge_scale(self.hypothesis) ** -2 - 1) ** 0.5
        softness = softness or -((SPLAT_VARIANCE * (1 if self.hypothesis.is_ordered else 2)) ** 0.5)
        return replace(self.hypothesis.motion, gamma=self.observation.gamma, softness=softness)

    def create_scene(self) -> LayeredScene:
        order = np.argsort(self.hypothesis.inverse_depths, kind="stable")
        return LayeredScene(
            compute_labels(self.mattes[order], self.observation.shape),
            np.asarray(self.hypothesis.inverse_depths[order, None, None], np.float32),
        )
