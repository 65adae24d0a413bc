import os
import shutil
import subprocess
import sys

import pytest

from napari_depthdeblur._utils import jit

SOURCE = "from ._utils.jit import jit\n\n{imports}\n@jit\ndef {name}():\n    return {value}\n"


@pytest.fixture
def package_directory(tmp_path):
    """A package in which a compiled function calls one from another file."""
    directory = tmp_path / "package"
    (directory / "_utils").mkdir(parents=True)
    shutil.copy(jit.__file__, directory / "_utils")
    (directory / "caller.py").write_text(
        SOURCE.format(imports="from .callee import get_value", name="call", value="get_value()")
    )
    write_callee(directory, 1)
    return directory


def write_callee(directory, value):
    (directory / "callee.py").write_text(SOURCE.format(imports="", name="get_value", value=value))


def run_caller(directory, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"} | variables
    command = [sys.executable, "-B", "-c", "from package.caller import call; print(call())"]
    return int(subprocess.check_output(command, cwd=directory.parent, env=environment))


def test_changing_a_callee_invalidates_the_cache_of_its_caller(package_directory):
    assert run_caller(package_directory) == 1
    write_callee(package_directory, 2)
    assert run_caller(package_directory) == 2
    assert len(list(package_directory.glob("__pycache__/caller.*.nbi"))) == 2


def test_import_works_without_a_writable_cache_directory(package_directory, tmp_path):
    blocker, temporary_directory = package_directory / "__pycache__", tmp_path / "temporary"
    blocker.touch()  # Unlike permissions, a file at the directory's path also stops the superuser.
    temporary_directory.mkdir()
    variables = {"HOME": str(blocker), "XDG_CACHE_HOME": str(blocker), "TMPDIR": str(temporary_directory)}
    assert run_caller(package_directory, **variables) == 1
    assert not list(tmp_path.rglob("*.nbi"))
