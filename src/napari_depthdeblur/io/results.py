"""The files of a result: for one photo, and for a stack."""

import hashlib
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import tifffile

from ..errors import InputError
from ..result import Result
from ..settings import Settings
from ..version import VERSION
from . import filenames, schema
from .encoding import ENCODERS, PNG_DTYPES, encode_png
from .filesystem import PathLike
from .manifest import Destination, Provenance, write_outputs
from .overview import render_overview
from .photo import Photo, as_photo, check_size
from .stack import Stack, allocate_stack
from .work import Work, encode_work

STACK_NAMES = (filenames.RESTORED_TIFF, filenames.DEPTH, filenames.LAYERS_TIFF)


def write_result(
    folder: PathLike,
    photo: np.ndarray | Photo,
    result: Result,
    *,
    overview: bool = False,
    work: Work | None = None,
    format: str = "png",
    force: bool = False,
) -> None:
    """Write the restored image, depth.tif, layers.png and result.json, as ``depthdeblur run`` does.

    Parameters
    ----------
    folder : str or Path
        The output directory. It is created if necessary.
    photo : ndarray or Photo
        The image that was deblurred.
    result : Result
    overview : bool
        Also write overview.png.
    work : Work, optional
        Also write it as work.depthdeblur.
    format : {"png", "tif", "jpg"}
        The format of the restored image.
    force : bool
        Also replace files that were modified, or were not written from this photo.

    Raises
    ------
    InputError
        If a file cannot be written or must not be replaced. Existing files are then unchanged.

    Examples
    --------
    >>> photo = read_photo("photo.jpg")
    >>> write_result("result", photo, deblur(photo), overview=True)
    """
    photo = as_photo(photo)
    names = list_result_names(photo, format)
    names += [filenames.OVERVIEW] * overview + [filenames.WORK] * (work is not None)
    provenance = Provenance(hash_pixels(photo.image), (photo.path,) if photo.path else ())
    write_photo_result(Destination(Path(folder)), names, provenance, photo, result, work, force=force)


def list_result_names(photo: Photo, image_format: str) -> list[str]:
    if image_format not in filenames.RESTORED_BY_FORMAT:
        raise InputError(f"format must be 'png', 'tif' or 'jpg', not {image_format!r}.")
    names = [filenames.RESTORED_BY_FORMAT[image_format], filenames.DEPTH, filenames.LAYERS]
    is_png_lossy = image_format == "png" and photo.dtype not in PNG_DTYPES
    return [*names, filenames.RESTORED_TIFF] if is_png_lossy else names


def hash_pixels(image: np.ndarray) -> str:
    digest = hashlib.sha256(f"{image.shape} {image.dtype.name}".encode())
    digest.update(np.ascontiguousarray(image).data)
    return digest.hexdigest()


def write_photo_result(
    destination: Destination,
    names: list[str],
    provenance: Provenance,
    photo: Photo,
    result: Result,
    work: Work | None,
    *,
    force: bool,
) -> None:
    check_size("The restored image is", result.restored.shape, photo.shape)

    def encode_file(name: str, file: BinaryIO) -> None:
        match name:
            case filenames.DEPTH:
                tifffile.imwrite(file, result.depth, compression="zlib", compressionargs={"level": 1})
            case filenames.LAYERS:
                encode_png(file, result.layers, Photo(result.layers))
            case filenames.OVERVIEW:
                render_overview(photo, result).save(file, "PNG")
            case filenames.WORK if work is not None:
                encode_work(file, work)
            case _:
                ENCODERS[Path(name).suffix](file, result.restored, photo)

    def encode(files: dict[str, BinaryIO]) -> dict[str, Any]:
        with ThreadPoolExecutor() as executor:
            list(executor.map(encode_file, files, files.values()))
        return _create_header(photo.name, result.settings) | schema.serialize(
            result.estimate, schema.ESTIMATE
        )

    write_outputs(destination, names, provenance, encode, force=force)


def write_stack_result(
    destination: Destination,
    names: list[str],
    provenance: Provenance,
    stack: Stack,
    results: Iterable[tuple[tuple[int, ...], Result]],
    *,
    force: bool,
) -> None:
    """Write each frame's result as `results` yields it, so that memory use is that of one frame."""
    outputs: dict[str, tuple[type[np.generic] | None, Callable[[Result], np.ndarray]]] = {
        filenames.RESTORED_TIFF: (None, lambda result: result.restored),
        filenames.DEPTH: (np.float32, lambda result: result.depth),
        filenames.LAYERS_TIFF: (np.uint8, lambda result: result.layers),
    }

    def encode(files: dict[str, BinaryIO]) -> dict[str, Any]:
        offsets = {
            name: allocate_stack(files[name], stack, outputs[name][0]) for name in outputs.keys() & files
        }
        frames: list[dict[str, Any]] = []
        for index, result in results:
            for name in offsets:
                files[name].seek(next(offsets[name]))
                files[name].write(np.ascontiguousarray(outputs[name][1](result)).data)
            if filenames.OVERVIEW in files and not frames:
                first_frame = Photo(next(stack.iterate_frames())[1])
                render_overview(first_frame, result).save(files[filenames.OVERVIEW], "PNG")
            frames.append({"index": index} | schema.serialize(result.estimate, schema.ESTIMATE))
        return _create_header(stack.path.stem if stack.path else "", result.settings) | {"frames": frames}

    write_outputs(destination, names, provenance, encode, force=force)


def _create_header(photo_name: str, settings: Settings) -> dict[str, Any]:
    return {
        "schema": schema.SCHEMA_VERSION,
        "version": VERSION,
        "photo": photo_name,
        "settings": schema.serialize(settings, schema.SETTINGS),
    }
