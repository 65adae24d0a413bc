"""The photo `y` of equation (1) for estimation: grey, in linear intensity, at any scale, in patches."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from PIL import Image
from scipy import ndimage

from .._utils.resampling import average_blocks, limit_shape, resize, resize_window, scale_shape
from .._utils.threads import map_row_blocks, parallel_map
from ..model.response import DEFAULT_GAMMA, decode_gamma, find_clipped
from .blur_length import BlurLengthMap
from .patches import PatchBatch, mask_tiles, measure_tiles, select_patches

ONE_LAYER = np.ones((1, 2, 2), np.float32)


@dataclass(frozen=True, eq=False)
class Observation:
    """The maps are small, and span the image. `focal` is 0 when unknown.

    `valid` is 0 at pixels that do not belong to the scene, and `unclipped` is low around highlights.
    """

    planes: np.ndarray
    valid: np.ndarray
    unclipped: np.ndarray
    detail: np.ndarray
    blur_lengths: BlurLengthMap
    noise: float
    focal: float
    mattes: np.ndarray = field(default_factory=ONE_LAYER.copy)
    gamma: float = DEFAULT_GAMMA
    _pyramid: dict[tuple[float, int, int], np.ndarray] = field(default_factory=dict)
    _chroma: list[Observation] = field(default_factory=list)

    @classmethod
    def from_planes(
        cls, planes: np.ndarray, observed: np.ndarray, blur_lengths: BlurLengthMap, noise: float, focal: float
    ) -> Observation:
        shape = limit_shape(observed.shape, 250_000)
        is_clipped = np.empty_like(observed)
        map_row_blocks(
            lambda rows: np.copyto(is_clipped[rows], find_clipped(planes[:, rows].max(0))), observed.shape
        )
        clipped, unobserved = parallel_map(
            lambda mask: resize(mask * np.uint8(255), shape) / np.float32(255), (is_clipped, ~observed)
        )
        # Clipping breaks the blur's linearity, but a light's streak still shows the trajectory.
        unclipped = 1 - 0.7 * (8 * ndimage.gaussian_filter(clipped, 4)).clip(0, 1)
        valid = 1 - 0.999 * (4 * ndimage.gaussian_filter(unobserved, 2) - 0.2).clip(0, 1)
        detail = np.hypot(*np.gradient(resize(planes[len(planes) // 2], shape))) ** 0.7 * unclipped * valid
        return cls(
            planes, valid, unclipped, resize(detail, limit_shape(shape, 30_000)), blur_lengths, noise, focal
        )

    @property
    def shape(self) -> tuple[int, ...]:
        return self.planes.shape[1:]

    @property
    def areas(self) -> np.ndarray:
        """Each layer's fraction of the image."""
        return self.mattes.mean((1, 2)) + 1e-9

    @property
    def heights(self) -> np.ndarray:
        """Each layer's mean height, from 0 at the bottom of the image to 1."""
        return (self.mattes.mean(2) * np.linspace(1, 0, self.mattes.shape[1])).mean(1) / self.areas

    @property
    def radius(self) -> float:
        """A typical distance from the centre: roll times this is comparable with a displacement."""
        return float(np.linalg.norm(self.shape)) / 3

    @cached_property
    def apparent_lengths(self) -> tuple[np.ndarray, np.ndarray]:
        return self.blur_lengths.measure_layers(self.mattes)

    def replace_mattes(self, mattes: np.ndarray) -> Observation:
        """A mixed pixel is evidence for neither layer, so the mattes are squared."""
        return replace(self, mattes=resize(mattes, limit_shape(mattes.shape[1:], 50_000)) ** 2)

    def extract_chroma(self) -> Observation:
        """The principal component of a colour photo's chroma, as a grey image. It has edges of its own."""
        if not self._chroma:
            small = resize(self.planes[:, ::4, ::4], limit_shape(self.shape, 10_000))
            gradients = np.reshape(np.gradient(small - small.mean(0), axis=(1, 2)), (2, 3, -1))
            axis = np.linalg.eigh((gradients @ gradients.mT).sum(0))[1][:, -1]
            planes = np.tensordot(axis * np.sign(axis[np.abs(axis).argmax()]), self.planes, 1)[None]
            planes += 0.5
            self._chroma.append(replace(self, planes=planes, gamma=1.0, _pyramid={}, _chroma=[]))
        return replace(self._chroma[0], mattes=self.mattes)

    def get_gray(self, scale: float) -> np.ndarray:
        """The image to resample to `scale` from: block means, at least 1.4 times as large as the result."""
        base = 4 if scale < 0.13 else 1  # Starting from a quarter of the size spares a pass over the photo.
        return self._get_level(base, max(1, int(1 / (1.4 * scale * base))))

    def _get_level(self, base: int, block_size: int) -> np.ndarray:
        if (key := (self.gamma, base, block_size)) not in self._pyramid:
            if block_size > 1:
                gray = average_blocks(self._get_level(base, 1), block_size)
            elif base > 1:
                gray = resize(
                    self._get_level(1, 1), scale_shape(self.shape, 1 / base), Image.Resampling.LANCZOS
                )
            else:
                gray = np.empty(self.shape, np.float32)
                map_row_blocks(
                    lambda rows: decode_gamma(self.planes[:, rows], self.gamma).mean(0, out=gray[rows]),
                    self.shape,
                )
            self._pyramid[key] = gray
        return self._pyramid[key]

    def extract_patches(
        self,
        scale: float,
        core: int,
        margin: int,
        count: int,
        *,
        for_spectra: bool = False,
        by_layer: bool = True,
    ) -> PatchBatch:
        """Even a clipped streak shows the trajectory in the spectra, so only edges avoid highlights.

        Lanczos resampling keeps the spectrum flat, but leaves halos around edges.
        """
        gray, mattes = self.get_gray(scale), self.mattes if by_layer else ONE_LAYER
        shape = tuple(max(8, round(length * scale)) for length in self.shape)
        method = Image.Resampling.LANCZOS if for_spectra else Image.Resampling.BILINEAR
        layers, corners, size = select_patches(shape, mattes, self.detail, core, margin, count)
        windows = [np.s_[top : top + size, left : left + size] for top, left in corners]
        tiles = np.stack([resize_window(gray, shape, window, method) for window in windows])
        weights = (resize(np.asarray(mattes, np.float32), self.valid.shape) + 1e-4) * (
            self.valid * (1 if for_spectra else self.unclipped)
        )
        masks, points = mask_tiles(tiles, [weights[layer] for layer in layers], corners, margin, shape)
        noise, energy = measure_tiles(tiles, masks, self.noise / len(self.planes) ** 0.5 * scale, self.gamma)
        return PatchBatch(tiles, masks, layers, points, noise, energy, margin, scale)
