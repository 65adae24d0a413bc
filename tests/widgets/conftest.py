"""A real napari window with both docks. Opening one is slow, so the tests share it."""

import gc
import threading
from dataclasses import replace
from types import SimpleNamespace

import napari
import numpy as np
import pytest
from napari.settings import NapariSettings
from qtpy.QtTest import QTest
from viewer_driver import ViewerDriver

from napari_depthdeblur import Motion, Step, pipeline, restore_again
from napari_depthdeblur.model.estimate import Estimate, Layer
from napari_depthdeblur.sample import shaken_motorcycle


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Run all windows in one test process: two would take the focus from each other."""
    for item in items:
        if item.path.parent.name == "widgets":
            item.add_marker(pytest.mark.xdist_group("widgets"))


def create_estimate(shape):
    """Return an arc-shaped motion, with layer 1 below at depth 1 and layer 2 above at depth 2."""
    time, levels = np.linspace(-1, 1, 15), np.linspace(0.1, 1.2, 12)
    motion = Motion(np.c_[3 * time, time**2 - 0.4], np.zeros((15, 2)), np.zeros(15), np.full(15, 1 / 15))
    relief, trust = np.zeros((2, 2), np.float32), np.ones((2, 2), np.float32)
    layers = tuple(
        Layer(
            label, float(label), confidence, 6 / label, levels, (np.eye(12)[index] + 0.25) / 4, relief, trust
        )
        for label, confidence, index in [(1, 0.9, 9), (2, 0.6, 4)]
    )
    labels = np.ones(shape, np.uint8)
    labels[: shape[0] // 2] = 2
    return Estimate(motion, labels, layers, 0.004, np.array([0.3, 0.1, 0.02]), True, "Removed a blur.", 12.0)


@pytest.fixture(scope="session")
def scene():
    """A small blurred photo, scribbles, and its restoration for a constructed estimate."""
    image = shaken_motorcycle()[0][150:246, 280:408].copy()
    scribbles = np.zeros(image.shape[:2], np.uint8)
    scribbles[80:84, 20:110], scribbles[8:12, 10:120] = 1, 2
    result = restore_again(image, create_estimate(image.shape[:2]))
    return SimpleNamespace(image=image, scribbles=scribbles, result=result)


@pytest.fixture(scope="session")
def create_viewer(qapp):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("napari.settings._SETTINGS", NapariSettings(config_path=None))  # Not the developer's.

        def create_viewer():
            viewer = napari.Viewer()
            viewer.window.set_geometry(0, 0, 1366, 768)
            QTest.qWait(50)
            return viewer

        yield create_viewer


@pytest.fixture(scope="session")
def shared_viewer(create_viewer):
    viewer = create_viewer()
    gc.freeze()  # napari collects garbage whenever a layer is removed; this keeps that short.
    yield viewer
    gc.unfreeze()
    viewer.close()


@pytest.fixture
def driver(shared_viewer, qtbot, deblur_calls):
    """A driver at an empty window."""
    driver = ViewerDriver(shared_viewer, qtbot)
    driver.select_tab("Depths")
    yield driver
    driver.session.stop_job()
    shared_viewer.layers.clear()
    driver.wait_until_idle()


@pytest.fixture
def deblur_calls(monkeypatch):
    """Replace the estimation, but not the restoration, with `create_estimate`. Lists the calls."""
    calls = []

    def deblur_steps(image, scribbles, settings, **guides):
        calls.append(SimpleNamespace(image=image, scribbles=scribbles, settings=settings, **guides))
        mask = None if guides["mask"] is None else guides["mask"] != 0
        estimate = replace(create_estimate(image.shape[:2]), region=guides["region"], mask=mask)
        return pipeline.restore_steps(image, estimate, settings)

    monkeypatch.setattr(pipeline, "deblur_steps", deblur_steps)
    return calls


@pytest.fixture
def blocking_deblur(monkeypatch, deblur_calls):
    """After `free_count` runs, yield ever brighter previews until `release` is set, then raise `error`."""
    job = SimpleNamespace(release=threading.Event(), closed=threading.Event(), error=None, free_count=0)
    restore_steps = pipeline.deblur_steps

    def deblur_steps(*arguments, **guides):
        job.free_count -= 1
        try:
            for count in range(1, 2000) if job.free_count < 0 else ():
                yield Step("Estimating", 0.5, np.full((48, 64, 3), count / 2000, np.float32))
                if job.release.wait(0.1):
                    break
        except GeneratorExit:
            job.closed.set()
            raise
        if job.error:
            raise job.error
        return (yield from restore_steps(*arguments, **guides))

    monkeypatch.setattr(pipeline, "deblur_steps", deblur_steps)
    yield job
    job.release.set()


@pytest.fixture
def deblurred(driver, scene):
    """A driver with the scene and its result."""
    driver.add_photo(scene.image)
    driver.run_deblur()
    return driver
