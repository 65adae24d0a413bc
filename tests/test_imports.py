"""Imports point one way, and the slow or graphical libraries load only when they are needed."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path
from pkgutil import resolve_name as import_object

import pytest

import napari_depthdeblur

PACKAGE = napari_depthdeblur.__name__
PACKAGE_DIRECTORY = Path(napari_depthdeblur.__file__).parent

# A component may import only those of later levels.
LEVELS = [
    {"__init__", "__main__"},
    {"cli"},  # Its demo command opens the widgets.
    {"widgets"},
    {"api"},
    {"io"},
    {"pipeline"},
    {"result", "corrections", "sample"},
    {"restorer"},
    {"estimation", "conversion"},
    {"segmentation"},
    {"depth"},
    {"motion"},
    {"deconvolution", "validation"},
    {"model", "networks", "steps", "settings"},
    {"_utils", "limits"},
    {"errors", "version"},
]
LEVEL_INDICES = {component: index for index, level in enumerate(LEVELS) for component in level}


def find_upward_imports(relative_path, source):
    """The components that a module imports against `LEVELS`, even inside functions or only for typing."""
    component, names = Path(relative_path.parts[0]).stem, []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            package = ".".join([PACKAGE, *relative_path.parent.parts])
            module = resolve_name("." * node.level + (node.module or ""), package)
            names += [f"{module}.{alias.name}" for alias in node.names]
    imported = {name.split(".")[1] for name in names if name.startswith(f"{PACKAGE}.")} - {component}
    return {name for name in imported if LEVEL_INDICES.get(name, 0) <= LEVEL_INDICES[component]}


def test_imports_follow_the_levels():
    paths = [path.relative_to(PACKAGE_DIRECTORY) for path in PACKAGE_DIRECTORY.rglob("*.py")]
    assert {Path(path.parts[0]).stem for path in paths} == set(LEVEL_INDICES)
    violations = {path: find_upward_imports(path, (PACKAGE_DIRECTORY / path).read_bytes()) for path in paths}
    assert {str(path): names for path, names in violations.items() if names} == {}


def test_every_form_of_upward_import_is_detected():
    source = f"""
from .. import io, errors, deblur
from ..networks.survey import encode_length
from .psf import splat_kernels
def load():
    import {PACKAGE}.api
"""
    assert find_upward_imports(Path("model/example.py"), source) == {"io", "deblur", "networks", "api"}


@pytest.mark.parametrize("directory", ["training", "benchmarks", "docs"])
def test_scripts_import_only_names_that_exist(directory):
    """Most of these scripts are too slow for the tests, or need PyTorch."""
    trees = [ast.parse(path.read_bytes()) for path in (Path(__file__).parents[1] / directory).glob("*.py")]
    names = {
        f"{node.module}.{alias.name}"
        for tree in trees
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith(PACKAGE)
        for alias in node.names
    }
    assert names
    for name in names:
        import_object(name)


def test_a_run_without_scribbles_imports_neither_napari_nor_qt_nor_pymatting():
    code = f"""
import sys, numpy as np, {PACKAGE} as api
image = np.random.default_rng(0).integers(30, 220, (6, 6, 3), np.uint8).repeat(10, 0).repeat(10, 1)
api.deblur(image, None, api.Settings(iterations=1, blur_size=6), depth_prior=np.eye(2))
print(*sys.modules)
"""
    modules = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "numba" in modules and not modules & {"napari", "qtpy", "PyQt6", "vispy", "pymatting"}
