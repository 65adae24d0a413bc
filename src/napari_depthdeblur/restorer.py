"""From a photo and an estimate to restored pixels, for any strength, in the photo's own dtype and range."""

from dataclasses import dataclass, replace

import numpy as np

from ._utils.resampling import Window, grow_window, offset_window, split_into_windows
from ._utils.threads import parallel_map
from .conversion import ValueRange
from .deconvolution.finishing import compose_change, feather_mask, get_feather_width
from .deconvolution.restoration import Deconvolution, deconvolve, get_restoration_scale
from .estimation.survey import SurveyedPhoto
from .limits import check_displacement
from .model.camera_motion import Motion
from .model.scene import LayeredScene
from .segmentation.border import compute_window_center
from .settings import Settings
from .steps import Steps

BLOCK_SIZE = 700


@dataclass(frozen=True, eq=False)
class Restorer:
    """The deconvolution of a photo's `interior`, from which each strength and noise reduction is cheap."""

    deconvolution: Deconvolution
    value_range: ValueRange
    interior: Window

    def render(
        self, source: np.ndarray, settings: Settings, mask: np.ndarray | None, window: Window | None = None
    ) -> np.ndarray:
        """The restored pixels of a `window` of the `source` photo, or of all of it."""
        rows, columns = (
            slice(*part.indices(n)[:2]) for part, n in zip(window or np.s_[:, :], source.shape, strict=False)
        )
        restored, inner = np.array(source[rows, columns]), source[self.interior]
        origin = offset_window((rows, columns), self.interior)
        visible, shape = grow_window(origin, 0, inner.shape[:2]), inner.shape[:2]
        feather_width = get_feather_width(shape)

        def render_block(block: Window) -> None:
            block_rows, block_columns = (
                slice(b.start + v.start, b.stop + v.start) for b, v in zip(block, visible, strict=True)
            )
            block = block_rows, block_columns
            padded = grow_window(block, 2 if mask is None else feather_width, shape)
            planes = self.value_range.normalize(inner[padded])
            change = compose_change(self.deconvolution, planes, padded, shape, settings)
            if mask is not None:
                change *= feather_mask(mask[self.interior][padded], feather_width)
            core = offset_window(block, padded)
            restored[offset_window(block, origin)] = self.value_range.apply_change(
                inner[block], planes[:, *core], change[:, *core]
            )

        parallel_map(
            render_block, split_into_windows(tuple(max(0, p.stop - p.start) for p in visible), BLOCK_SIZE)
        )
        return restored


def create_restorer(
    photo: SurveyedPhoto, value_range: ValueRange, motion: Motion, scene: LayeredScene, doubt: float = 0.0
) -> Steps[Restorer]:
    """`motion` and `scene` are those of the whole photo, with its border. `doubt` is an `Estimate`'s."""
    check_displacement(scene.compute_max_displacement(motion))
    motion = motion.move_origin(compute_window_center(photo.interior, scene.order.shape))
    motion = replace(motion, gamma=motion.gamma * value_range.gamma)
    scene = replace(scene, order=scene.order[photo.interior])
    deconvolution = yield from deconvolve(
        photo.planes, photo.observed, motion, scene, get_restoration_scale(motion, scene)
    )
    for planes in (deconvolution.change, deconvolution.noise) if doubt else ():
        planes *= 1 - doubt
    return Restorer(deconvolution, value_range, photo.interior)
