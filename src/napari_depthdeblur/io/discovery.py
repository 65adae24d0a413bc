"""Find the photos in a directory, and the scribbles beside a photo."""

import os
from collections.abc import Iterator
from pathlib import Path

from . import filenames
from .manifest import Destination


def list_sources(path: Path) -> Iterator[Path]:
    if not os.path.isdir(path):
        if not (_is_scribbles(path) or _is_flat_output(path)):  # A wildcard also matches these.
            yield path
        return
    errors: list[OSError] = []
    root, visited = path.resolve(), set()
    for directory, subdirectories, names in os.walk(path, onerror=errors.append, followlinks=True):
        # A link into the root or to a visited directory would repeat photos, or form a cycle.
        target = Path(directory).resolve()
        is_internal_link = (
            directory != str(path) and os.path.islink(directory) and target.is_relative_to(root)
        )
        if is_internal_link or target in visited:
            subdirectories.clear()
            continue
        visited.add(target)
        subdirectories[:] = sorted(name for name in subdirectories if not name.startswith("."))
        for name in sorted(names):
            source = Path(directory, name)
            is_result = filenames.MANIFEST in names and name in filenames.RESULT_NAMES
            is_photo = name.lower().endswith(filenames.PHOTO_SUFFIXES) and not name.startswith(".")
            if is_photo and not (is_result or _is_scribbles(source) or _is_flat_output(source)):
                yield source
    # A directory that cannot be listed becomes a job, which fails with the cause.
    yield from (Path(error.filename) for error in errors)


def get_contact_sheet_destination(output_directory: Path) -> Destination:
    return Destination(output_directory, manifest_name=f"{filenames.MANIFEST_DIRECTORY}/contact-sheet.json")


def _is_flat_output(path: Path) -> bool:
    photo_name, _, name = path.name.rpartition("-")
    if path.name == filenames.CONTACT_SHEET:
        destination = get_contact_sheet_destination(path.parent)
    elif name in (*filenames.RESULT_NAMES, filenames.WORK):
        destination = Destination.create_flat(path.parent, photo_name)
    else:
        return False
    return os.path.exists(destination.get_path(filenames.MANIFEST))


def _is_scribbles(path: Path) -> bool:
    return path.name.lower().endswith(filenames.SCRIBBLES_SUFFIXES[0])


def find_scribbles(source: Path) -> Path | None:
    if source.suffix.lower() == filenames.WORK_SUFFIX:
        return None
    names = (name + suffix for name in (source.name, source.stem) for suffix in filenames.SCRIBBLES_SUFFIXES)
    return next((source.parent / name for name in names if os.path.lexists(source.parent / name)), None)
