"""The inputs and the result of deblurring one frame. Workers use these, so they hold no layers."""

import pickle
import weakref
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import numpy as np

from .. import io
from ..model.estimate import Estimate
from ..result import Result
from ..settings import ADJUSTMENTS, Settings
from ..validation import validate_depth_map
from .transforms import Frame, LazyFrame


def get_adjustments(settings: Settings) -> dict[str, Any]:
    return {name: getattr(settings, name) for name in ADJUSTMENTS}


@dataclass(frozen=True, eq=False)
class Inputs:
    """The arguments of `deblur` for one frame. Runs with equal `key` have the same estimate."""

    read_source: Callable[[], io.Photo]
    settings: Settings
    key: Hashable
    region: tuple[int, int, int, int] | None
    trajectory: np.ndarray | None
    image: LazyFrame
    scribbles: LazyFrame | None = None
    mask: LazyFrame | None = None
    depth_prior: LazyFrame | None = None

    def read_photo(self) -> Any:
        """Return a `Photo` of the layer's pixels and its file's metadata. It also serves as an array."""
        image, source = self.image.read(), self.read_source()
        # An ICC profile fits only the channels of the file.
        profile = source.icc_profile if source.shape[2:] == image.shape[2:] else b""
        return replace(source, image=image, icc_profile=profile)

    def read_guides(self) -> dict[str, Any]:
        """Return the keyword arguments of `deblur`."""
        return {
            "region": self.region,
            "mask": read_labels(self.mask),
            "trajectory": self.trajectory,
            "depth_prior": self.depth_prior and validate_depth_map(self.depth_prior.read()),
        }


def read_labels(labels: LazyFrame | None) -> np.ndarray | None:
    """Return a copy, since the user may paint meanwhile; None if no pixel is labelled."""
    array = None if labels is None else labels.read().copy()
    return array if array is not None and array.any() else None


@dataclass(eq=False)
class Run:
    """One frame's result.

    Attributes
    ----------
    original_estimate
        The estimate before the user's corrections; None without corrections.
    distances
        The distances in metres that the result was corrected with, by label.
    pending_depths, pending_distances
        Values typed in the table and not yet applied, by label.
    """

    inputs: Inputs
    load_result: Callable[[], Result]
    original_estimate: Estimate | None = None
    distances: dict[int, float] = field(default_factory=dict)
    pending_depths: dict[int, float] = field(default_factory=dict)
    pending_distances: dict[int, float] = field(default_factory=dict)

    @property
    def has_pending_corrections(self) -> bool:
        return bool(self.pending_depths or self.pending_distances)

    def adjust_result(self, settings: Settings) -> Result:
        """Return the result with the strength and noise reduction of `settings`."""
        result = self.load_result()
        adjusted = replace(result.settings, **get_adjustments(settings))
        if adjusted == result.settings:
            return result
        return replace(result, restored=result.adjust(self.inputs.image.read(), adjusted), settings=adjusted)


@dataclass(frozen=True, eq=False)
class StackResults(Mapping[Frame, Result]):
    """A stack's results by frame, loaded on access."""

    runs: Mapping[Frame, Run]
    settings: Settings

    def __getitem__(self, frame: Frame) -> Result:
        return self.runs[frame].adjust_result(self.settings)

    def __iter__(self) -> Iterator[Frame]:
        return iter(self.runs)

    def __len__(self) -> int:
        return len(self.runs)


def store_result(result: Result, inputs: Inputs) -> Callable[[], Result]:
    """Return a function that loads `result`. A stack's frames go to temporary files, to bound memory."""
    if not inputs.image.frame:
        return lambda: result
    with NamedTemporaryFile(prefix="depthdeblur-", suffix=".pickle", delete=False) as file:
        path = Path(file.name)

        def load_result() -> Result:
            return _load_pickle(path)

        weakref.finalize(load_result, path.unlink, missing_ok=True)
        pickle.dump(result, file)
    return load_result


@lru_cache(maxsize=2)
def _load_pickle(path: Path) -> Result:
    return pickle.loads(path.read_bytes())
