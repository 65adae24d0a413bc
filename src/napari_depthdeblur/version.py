"""The release number, and a digest of the algorithm that changes with every update to it."""

import hashlib
from functools import cache
from pathlib import Path

VERSION = "0.1.0"


@cache
def compute_algorithm_digest(package_directory: Path = Path(__file__).parent) -> str:
    """Hash the code and the network weights that a result depends on."""
    digest = hashlib.sha256()
    for path in sorted(package_directory.rglob("*")):
        parts = path.relative_to(package_directory).parts
        if path.is_file() and not {"widgets", "cli", "__pycache__", "napari.yaml"} & set(parts):
            digest.update(path.read_bytes())
    return digest.hexdigest()
