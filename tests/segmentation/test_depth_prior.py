import numpy as np
import pytest
from scipy import ndimage

from napari_depthdeblur.segmentation.depth_prior import calibrate_prior, normalize_prior, quantize_prior

SHAPE, WINDOW = (60, 80), np.s_[0:60, 0:80]
LABELS = np.indices(SHAPE)[0] // 20
DEPTH = np.float32([9, 3, 1.5])[LABELS]


@pytest.mark.parametrize(
    "prior",
    [
        DEPTH,
        1 / DEPTH,
        5000 - 40 * DEPTH,
        DEPTH[::2, ::4],
        np.where(np.indices(SHAPE)[1] % 7 < 2, np.nan, DEPTH),
    ],
    ids=["depth", "disparity", "affine", "other size", "NaN"],
)
def test_any_encoding_gives_the_same_layers(prior):
    labels = quantize_prior(normalize_prior(prior, SHAPE, WINDOW)).argmax(0)
    is_interior = ndimage.morphological_gradient(LABELS, 5) == 0
    np.testing.assert_array_equal(np.unique(labels[is_interior], return_inverse=True)[1], LABELS[is_interior])


@pytest.mark.parametrize("value", [0, 7, np.nan])
def test_constant_prior_is_ignored(value):
    assert normalize_prior(np.full(SHAPE, value, np.float32), SHAPE, WINDOW) is None


@pytest.mark.parametrize("slope", [0.8, -0.8])
def test_calibrated_reliefs_join_into_one_surface(slope):
    prior = np.linspace(0, 1, 60, dtype=np.float32)[:, None] * np.ones(80, np.float32)
    mattes, expected = np.float32(np.arange(3)[:, None, None] == LABELS), 1 + slope * prior
    depths = ndimage.mean(expected, LABELS, range(3))
    surface = np.choose(LABELS, depths[:, None, None] + calibrate_prior(prior, mattes, depths, SHAPE))
    assert np.abs(surface - expected).max() < 0.02
