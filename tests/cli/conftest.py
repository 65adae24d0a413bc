from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from napari_depthdeblur import write_photo
from napari_depthdeblur.cli import main


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run_command(capfd):
    def run(*arguments):
        try:
            exit_status = main(["run", *map(str, arguments)])
        except SystemExit as exit:
            exit_status = exit.code
        stdout, stderr = capfd.readouterr()
        return SimpleNamespace(exit_status=exit_status, stdout=stdout, errors=stderr.splitlines())

    return run


@pytest.fixture
def create_photo():
    def create(name, seed=0):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).unlink(missing_ok=True)
        image = np.random.default_rng(seed).integers(0, 256, (41, 53, 3), np.uint8)
        write_photo(name, image)
        return image

    return create


@pytest.fixture
def create_scribbles():
    def create(name, labels=(3, 200)):
        image = np.zeros((41, 53), np.uint8)
        image[4:8, 5:45], image[32:36, 5:45] = labels
        write_photo(name, image)

    return create


@pytest.fixture
def read_all_files():
    return lambda: {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture
def work_path():
    """Saved work with a real estimate: camera translation, and three layers at two depths."""
    return Path(__file__).parents[1] / "io/version-1-corrected.depthdeblur"
