"""Compilation of inner loops with numba: cached, and free of the GIL."""

import atexit
import shutil
import tempfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

# Not parallel=True: numba's own pool aborts the process when napari enters it from another thread.
_compile = numba.njit(
    cache=True, nogil=True, error_model="numpy", fastmath={"contract", "reassoc", "arcp", "nsz"}
)


def compute_source_digest(package_directory: Path) -> int:
    """A checksum of every module that compiled code can come from."""
    sources = (path.read_bytes() for path in sorted(package_directory.rglob("*.py")))
    return zlib.crc32(b"".join(source for source in sources if b"jit import jit" in source))


_DIGEST = compute_source_digest(Path(__file__).parents[1])


def jit(function: Callable[..., Any]) -> Any:
    # numba checks only the date of a function's own file, and names its cache files after the function.
    function.__qualname__ += f"_{_DIGEST:08x}"
    try:
        return _compile(function)
    except RuntimeError:  # Neither the package's directory nor the home directory is writable.
        vars(numba.config)["CACHE_DIR"] = directory = tempfile.mkdtemp(prefix="depthdeblur-")
        atexit.register(shutil.rmtree, directory, ignore_errors=True)
        return _compile(function)
