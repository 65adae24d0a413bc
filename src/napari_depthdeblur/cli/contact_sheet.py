"""Write one image that compares every photo of a batch with its result."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ..io import filenames
from ..io.decoding import StackError, read_photo
from ..io.discovery import get_contact_sheet_destination
from ..io.manifest import Provenance, read_manifest, write_outputs
from ..io.overview import render_contact_sheet
from ..io.stack import read_stack
from ..io.work import load_work
from .console import escape_unprintable
from .discovery import Job


def write_contact_sheet(jobs: Sequence[Job], output_directory: Path, *, force: bool) -> None:
    """Read the results from disk, so that skipped jobs are included."""

    def encode(files: dict[str, BinaryIO]) -> dict[str, Any]:
        sheet = render_contact_sheet(map(_read_pair, jobs), len(jobs))
        sheet.save(files[filenames.CONTACT_SHEET], "JPEG", quality=92, subsampling=0)
        return {}

    # A constant source digest lets any later batch replace an unmodified sheet.
    provenance = Provenance("batch", tuple(path for job in jobs for path in job.input_paths))
    destination = get_contact_sheet_destination(output_directory)
    write_outputs(destination, [filenames.CONTACT_SHEET], provenance, encode, force=force)


def _read_pair(job: Job) -> tuple[str, np.ndarray, np.ndarray]:
    names = read_manifest(job.destination.get_path(filenames.MANIFEST)).files
    restored_name = next(name for name in names if name in filenames.RESTORED_BY_FORMAT.values())
    before = load_work(job.source).photo.image if job.is_work else _read_first_frame(job.source)
    return (
        escape_unprintable(job.source.name),
        before,
        _read_first_frame(job.destination.get_path(restored_name)),
    )


def _read_first_frame(path: Path) -> np.ndarray:
    try:
        return read_photo(path).image
    except StackError:
        return next(read_stack(path).iterate_frames())[1]
