"""An image with the metadata of its file."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError


@dataclass(frozen=True, eq=False)
class Photo:
    """An upright image with its metadata. It can be used in place of its `image` array.

    Attributes
    ----------
    image : ndarray
        Grey (H, W), or (H, W, channels) with any alpha last, at the file's bit depth.
    exif, icc_profile : bytes
        Copied to images that are written `like` this one. Empty if the file had none. `exif` also
        holds the resolution.
    focal_length : float
        The 35 mm equivalent from EXIF, or 0 if unknown.
    name : str
        The file name without directory or extension.
    path : Path or None
        The file that it was read from. Saved work does not store it.
    depth_prior : ndarray or None
        A depth or disparity map of any size, such as the one embedded in a portrait HEIC.
    cicp : (int, int) or None
        The ITU-T H.273 code points of the colour primaries and transfer function, unless they are sRGB's.
    """

    image: np.ndarray
    exif: bytes = field(default=b"", repr=False)
    icc_profile: bytes = field(default=b"", repr=False)
    focal_length: float = 0.0
    name: str = "photo"
    path: Path | None = None
    depth_prior: np.ndarray | None = field(default=None, repr=False)
    cicp: tuple[int, int] | None = None

    def __getattr__(self, name: str) -> Any:
        """Delegate ndarray attributes, such as `shape` and `astype`, to `image`."""
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"'Photo' object has no attribute {name!r}")
        return getattr(self.image, name)

    def __array__(self, dtype: np.dtype | None = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.image, dtype, copy=copy)

    def __getitem__(self, index: Any) -> np.ndarray:
        return self.image[index]


def as_photo(image: np.ndarray | Photo) -> Photo:
    return image if isinstance(image, Photo) else Photo(np.asarray(image))


def check_size(subject: str, shape: tuple[int, ...], photo_shape: tuple[int, ...]) -> None:
    if shape[:2] != photo_shape[:2]:
        size, photo_size = (" x ".join(map(str, each[1::-1])) for each in (shape, photo_shape))
        raise InputError(f"{subject} {size} pixels, but the photo is {photo_size}.")
