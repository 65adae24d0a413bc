"""Atomic writes, input protection, and the conversion of I/O failures to `InputError`."""

import hashlib
import os
import secrets
import time
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ..errors import InputError

type PathLike = str | os.PathLike[str]
type FileId = tuple[int, int] | None

TEMPORARY_FILE_PATTERN = f".{'[0-9a-f]' * 16}.part"
TEMPORARY_FILE_MAX_AGE_SECONDS = 24 * 3600


@contextmanager
def translate_read_errors(path: Path, file_kind: str) -> Iterator[None]:
    """Convert any decoding failure to an `InputError` that names `path`."""
    try:
        yield
    except MemoryError:
        raise
    except InputError as error:
        raise type(error)(f"{path}: {error}") from error
    except Exception as error:  # Decoders raise every exception type on corrupt data.
        if isinstance(error, OSError) and error.filename:
            raise InputError(f"{path}: Cannot read it: {error.strerror}.") from error
        detail = " ".join(str(error).split()).rstrip(".") or type(error).__name__
        raise InputError(f"{path}: The {file_kind} is damaged or truncated ({detail}).") from error


@contextmanager
def translate_write_errors(path: Path) -> Iterator[None]:
    """Convert an `OSError`, such as a full disk, to an `InputError` that names `path`."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: Cannot write it: {error.strerror or error}.") from error


@contextmanager
def write_atomically(path: Path) -> Iterator[BinaryIO]:
    """Open a temporary file that replaces `path` only if the block succeeds."""
    remove_temporary_files(path.parent, [path.name])
    temporary_path = path.with_name(f"{_get_temporary_prefix(path.name)}{secrets.token_hex(4)}.part")
    with translate_write_errors(path):
        try:
            with temporary_path.open("x+b") as file:
                yield file
                sync_file(file)
            temporary_path.replace(path)
        finally:
            with suppress(OSError):
                temporary_path.unlink()


def sync_file(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())


def remove_temporary_files(directory: Path, filenames: Iterable[str]) -> None:
    """Remove what killed processes left of `filenames`, and any temporary file past the maximum age."""
    prefixes = tuple(map(_get_temporary_prefix, filenames))
    for path in directory.glob(TEMPORARY_FILE_PATTERN):
        with suppress(OSError):
            is_expired = time.time() - path.stat().st_mtime > TEMPORARY_FILE_MAX_AGE_SECONDS
            if is_expired or path.name.startswith(prefixes):
                path.unlink()


def _get_temporary_prefix(filename: str) -> str:
    # A hash, because the filename may already have the maximum length.
    return "." + hashlib.sha256(os.fsencode(filename)).hexdigest()[:8]


def check_writable(directory: Path) -> None:
    """Raise `InputError` if files cannot be created in `directory`. Creates nothing."""
    with translate_write_errors(directory):
        existing = next(path for path in (directory, *directory.absolute().parents) if path.exists())
        if not existing.is_dir():
            raise InputError(f"{directory}: Cannot write there: {existing} is a file, not a directory.")
        if not os.access(existing, os.W_OK | os.X_OK):
            raise InputError(f"{directory}: Cannot write there: the directory is read-only.")


def get_file_id(path: Path | None) -> FileId:
    """Return the device and inode, which all links to a file share, or None if it does not exist."""
    with suppress(OSError):
        if path is not None:
            status = path.stat()
            return status.st_dev, status.st_ino
    return None


def check_not_input(output_paths: Iterable[Path], input_ids: Container[FileId]) -> None:
    for path in output_paths:
        if (file_id := get_file_id(path)) and file_id in input_ids:
            raise InputError(f"{path}: This is an input, and is never overwritten. Choose another path.")


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
