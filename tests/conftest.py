from types import SimpleNamespace

import numpy as np
import pytest


@pytest.fixture
def deblur_calls(monkeypatch):
    """Replace the numerical core by one that flips the image vertically, and record its arguments."""
    from napari_depthdeblur import Motion, Result, Step
    from napari_depthdeblur.model.estimate import Estimate, Layer

    calls = []

    def deblur_steps(image, scribbles, settings, **options):
        calls.append(SimpleNamespace(image=image, scribbles=scribbles, settings=settings, **options))
        yield Step("Restoring", 0.5)
        grid = np.zeros((1, 1), np.float32)
        layer = Layer(7, 2.0, 1.0, 3.0, np.ones(1), np.ones(1), grid, grid)
        motion = Motion(np.eye(2), np.zeros((2, 2)), np.zeros(2), np.full(2, 0.5))
        labels = np.full(image.shape[:2], 7, np.uint8)
        estimate = Estimate(motion, labels, (layer,), 0.01, np.zeros(1), True, "Flipped.", 9.0)
        return Result(np.asarray(image)[::-1], estimate, settings)

    monkeypatch.setattr("napari_depthdeblur.pipeline.deblur_steps", deblur_steps)
    return calls
