"""Saved work: a ZIP archive of one JSON document and NumPy arrays, without pickles."""

import json
import math
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
from numpy.lib import format as npy

from ..errors import InputError
from ..limits import check_pixel_count
from ..model.estimate import Estimate
from ..result import Result
from ..settings import Settings
from .filenames import WORK_SUFFIX
from .filesystem import PathLike, translate_read_errors, write_atomically
from .photo import Photo, as_photo, check_size
from .schema import SCHEMA_VERSION, WORK, Binary, deserialize, serialize

DOCUMENT_NAME = "work.json"
MAX_METADATA_BYTES = 64 * 2**20
MAX_VECTOR_SIZE = 10**6


@dataclass(frozen=True, eq=False)
class Work:
    """A photo with its scribbles, its settings and, once it has been deblurred, the result.

    Attributes
    ----------
    photo : Photo
        An array is converted to a `Photo` without metadata.
    scribbles : (H, W) ndarray or None
    settings : Settings
    result : Result or None
    region, mask, trajectory : optional
        The arguments of `deblur` for the next estimation. `region` and `mask` default to the result's.
    original_estimate : Estimate or None
        The estimate of `result` before its depths were corrected.
    """

    photo: Photo
    scribbles: np.ndarray | None = None
    settings: Settings = field(default_factory=Settings)
    result: Result | None = None
    region: tuple[int, int, int, int] | None = None
    mask: np.ndarray | None = None
    trajectory: np.ndarray | None = None
    original_estimate: Estimate | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "photo", as_photo(self.photo))
        if self.scribbles is not None:
            check_size("The scribbles are", np.shape(self.scribbles), self.photo.shape)
        for name in ("region", "mask"):
            if self.result is not None and getattr(self, name) is None:
                object.__setattr__(self, name, getattr(self.result.estimate, name))
        if self.mask is not None:
            check_size("The mask is", np.shape(self.mask), self.photo.shape)
        if self.result is not None:
            check_size("The restored image is", self.result.restored.shape, self.photo.shape)
            check_size("The layer labels are", self.result.estimate.labels.shape, self.photo.shape)
            if self.result.estimate.mask is not None:
                check_size("The mask is", self.result.estimate.mask.shape, self.photo.shape)


def save_work(path: PathLike, work: Work) -> None:
    """Save everything that is needed to reopen or rerun `work`, atomically.

    Parameters
    ----------
    path : str or Path
        Must end in ``.depthdeblur``.
    work : Work

    Examples
    --------
    >>> save_work("photo.depthdeblur", Work(photo, scribbles, result.settings, result))
    """
    path = Path(path)
    if path.suffix.lower() != WORK_SUFFIX:
        raise InputError(f"{path}: The file name of saved work must end in {WORK_SUFFIX}.")
    with write_atomically(path) as file:
        encode_work(file, work)


def load_work(path: PathLike) -> Work:
    """Open saved work of this or an earlier version.

    Parameters
    ----------
    path : str or Path

    Returns
    -------
    Work

    Raises
    ------
    InputError
        If the file is damaged, exceeds a size limit, or has a newer format.

    Examples
    --------
    >>> work = load_work("photo.depthdeblur")
    >>> result = restore_again(work.photo, work.result.estimate, Settings(strength=2))
    """
    with translate_read_errors(Path(path), "saved work"), ZipFile(path) as archive:
        document = json.loads(_read_member(archive, DOCUMENT_NAME, Binary.BYTES))
        if document["version"] > SCHEMA_VERSION:
            raise InputError(
                f"It was saved by a newer napari-depthdeblur, in format {document['version']}; "
                f"this one reads up to format {SCHEMA_VERSION}. Upgrade to open it."
            )
        return Work(**deserialize(document["work"], WORK, partial(_read_member, archive)))


def encode_work(file: BinaryIO, work: Work) -> None:
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        entry = serialize(work, WORK, partial(_write_member, archive), "work")
        document = json.dumps({"version": SCHEMA_VERSION, "work": entry}, indent=1)
        _write_member(archive, DOCUMENT_NAME, document.encode())


def _write_member(archive: ZipFile, key_path: str, value: Any) -> str:
    name = key_path if isinstance(value, bytes) else f"{key_path}.npy"
    # Unlike writestr, open adds no timestamp, so equal work gives equal bytes.
    with archive.open(name, "w", force_zip64=True) as member:
        if isinstance(value, bytes):
            member.write(value)
        else:
            npy.write_array(member, np.asarray(value), version=(1, 0), allow_pickle=False)
    return name


def _read_member(archive: ZipFile, name: str, stored_type: Binary) -> Any:
    """Read a member after checking its declared size, which may far exceed the compressed one."""
    if stored_type is Binary.BYTES:
        if (size := archive.getinfo(name).file_size) > MAX_METADATA_BYTES:
            raise InputError(f"{name} has {size} bytes; the limit is {MAX_METADATA_BYTES}.")
        return archive.read(name)
    with archive.open(name) as member:
        npy.read_magic(member)
        shape, _, dtype = npy.read_array_header_1_0(member)
        is_image = stored_type is Binary.IMAGE
        is_valid = (
            len(shape) in (2, 3) and math.prod(shape[2:]) <= 4
            if is_image
            else math.prod(shape) <= MAX_VECTOR_SIZE
        )
        if not is_valid or dtype.kind not in "buif":
            raise InputError(f"{name} has an unsupported shape or dtype: {shape}, {dtype}.")
        if is_image:
            check_pixel_count(*shape[:2])
        member.seek(0)
        return npy.read_array(member, allow_pickle=False)
