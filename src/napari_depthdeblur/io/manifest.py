"""The manifest in `result.json`: it decides what a rerun may skip, replace or remove.

A file is replaced only if the manifest shows that it was written from the same source and has not
been modified since.
"""

import hashlib
import json
from collections.abc import Callable, Collection, Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

from ..errors import InputError
from ..version import compute_algorithm_digest
from .filenames import MANIFEST, MANIFEST_DIRECTORY, OVERVIEW, RESULT_NAMES, WORK
from .filesystem import (
    check_not_input,
    get_file_id,
    hash_file,
    remove_temporary_files,
    sync_file,
    translate_read_errors,
    translate_write_errors,
    write_atomically,
)

LEGACY_VERSION = "0.1.0"


@dataclass(frozen=True)
class Destination:
    """Where one result is written: its own directory, or a shared one with a file name prefix."""

    directory: Path
    prefix: str = ""
    manifest_name: str = MANIFEST

    @classmethod
    def create_flat(cls, directory: Path, name: str) -> Destination:
        return cls(directory, f"{name}-", f"{MANIFEST_DIRECTORY}/{name}-{MANIFEST}")

    def get_path(self, name: str) -> Path:
        return self.directory / (self.manifest_name if name == MANIFEST else self.prefix + name)

    def remove_temporary_files(self) -> None:
        paths = [self.get_path(name) for name in (*RESULT_NAMES, WORK)]
        for directory in {path.parent for path in paths}:
            remove_temporary_files(directory, (path.name for path in paths))


@dataclass(frozen=True)
class Provenance:
    """What a result is made from.

    `source_digest` identifies the photo by content, because cameras reuse names and cards reuse paths.
    `stamp` also covers the options. `input_paths`, the source's first, are never overwritten.
    """

    source_digest: str
    input_paths: tuple[Path, ...] = ()
    stamp: str | None = None


@dataclass(frozen=True)
class Manifest:
    """`files` holds the digests of the latest run's files, and `retained_files` those of earlier runs."""

    source_digest: str | None = None
    stamp: str | None = None
    settings: Any = None
    files: dict[str, str] = field(default_factory=dict)
    retained_files: dict[str, str] = field(default_factory=dict)

    def has_source(self, provenance: Provenance) -> bool:
        if self.source_digest is not None or self.stamp is None:
            return self.source_digest == provenance.source_digest
        # Schema 1 has only a stamp: of the settings (none for saved work), the photo and any scribbles.
        digests = [hash_file(path) for path in provenance.input_paths[:2] if path.is_file()]
        return any(
            self.stamp == _hash_json([LEGACY_VERSION, settings, *digests[:count]])
            for settings in (self.settings, dict[str, Any]())
            for count in (1, 2)
        )


def read_manifest(path: Path) -> Manifest:
    """Return an empty manifest if the file is missing or was not written by this program."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        entry = json.loads(path.read_bytes())
        files, retained_files = dict(entry["files"]), dict(entry.get("retained_files", {}))
        return Manifest(entry.get("source"), entry["stamp"], entry.get("settings"), files, retained_files)
    return Manifest()


def compute_stamp(input_paths: Iterable[Path | None], options: dict[str, Any]) -> str:
    """Hash everything that a result depends on: file contents, since modification times are unreliable."""
    parts: list[object] = [compute_algorithm_digest(), options]
    for path in input_paths:
        with translate_read_errors(path or Path(), "file"):
            parts.append(path and hash_file(path))
    return _hash_json(parts)


def is_up_to_date(destination: Destination, stamp: str, optional_names: Iterable[str]) -> bool:
    manifest = read_manifest(destination.get_path(MANIFEST))
    names = manifest.files.keys() - {OVERVIEW, WORK} | set(optional_names)
    return manifest.stamp == stamp and names <= _find_unmodified(destination, manifest.files).keys()


def check_replaceable(destination: Destination, names: Collection[str], provenance: Provenance) -> None:
    """Raise `InputError` if writing `names` and the manifest would destroy anything but our own output."""
    manifest_path = destination.get_path(MANIFEST)
    manifest = read_manifest(manifest_path)
    digests = manifest.retained_files | manifest.files
    has_source, unmodified = manifest.has_source(provenance), _find_unmodified(destination, digests)
    for name in (*names, MANIFEST):
        path = destination.get_path(name)
        if not (path.exists() or path.is_symlink()):
            continue
        if not (manifest.files if name == MANIFEST else name in digests):
            cause = "depthdeblur has no record of writing this file"
        elif name != MANIFEST and name not in unmodified:
            cause = "It was modified after depthdeblur wrote it"
        elif not has_source and unmodified:
            is_legacy = manifest.source_digest is None
            cause = f"It {'may belong' if is_legacy else 'belongs'} to the result of another photo"
        else:
            continue
        raise InputError(f"{path}: {cause}. Move it, choose another directory, or replace it with --force.")


def write_outputs(
    destination: Destination,
    names: Collection[str],
    provenance: Provenance,
    encode: Callable[[dict[str, BinaryIO]], dict[str, Any]],
    *,
    force: bool,
) -> None:
    """Write `names` and the manifest. No earlier file is replaced until every new one is on the disk.

    `encode` receives an open file for each name, and returns the other keys of `result.json`.
    """
    manifest_path, input_ids = destination.get_path(MANIFEST), set(map(get_file_id, provenance.input_paths))
    check_not_input(map(destination.get_path, (*names, MANIFEST)), input_ids)
    if not force:
        check_replaceable(destination, names, provenance)
    with translate_write_errors(destination.directory):
        manifest_path.parent.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            files = {
                name: stack.enter_context(write_atomically(destination.get_path(name))) for name in names
            }
            document, digests = encode(files), {}
            for name, file in files.items():
                sync_file(file)
                digests[name] = hash_file(Path(file.name))
            if not force:  # The user may have edited a file while a long stack was encoded.
                check_replaceable(destination, names, provenance)
            previous = read_manifest(manifest_path)
            others = {n: d for n, d in (previous.retained_files | previous.files).items() if n not in names}
            others = _find_unmodified(destination, others)
            # An overview shows one run. Saved work and other formats stay valid for the same photo.
            stale = others.keys() & {OVERVIEW} if previous.has_source(provenance) else set(others)
            document |= {
                "source": provenance.source_digest,
                "stamp": provenance.stamp,
                "files": digests,
                "retained_files": {name: digest for name, digest in others.items() if name not in stale},
            }
            stack.enter_context(write_atomically(manifest_path)).write(
                json.dumps(document, indent=1).encode()
            )
        for path in map(destination.get_path, stale & {*RESULT_NAMES, WORK}):
            if get_file_id(path) not in input_ids:
                path.unlink()


def _find_unmodified(destination: Destination, digests: dict[str, str]) -> dict[str, str]:
    unmodified = {}
    for name, digest in digests.items():
        with suppress(OSError):
            if hash_file(destination.get_path(name)) == digest:
                unmodified[name] = digest
    return unmodified


def _hash_json(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
