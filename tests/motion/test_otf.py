import numpy as np
import pytest
import reference_kernels
from scipy import fft, ndimage

from napari_depthdeblur._utils.simd import WIDTH
from napari_depthdeblur.motion import otf
from napari_depthdeblur.motion.frequency_grid import SMOOTHING, create_frequency_grid

GROUP_COUNT = 2


def evaluate_kernels(module, displacements, weights, size):
    """The smoothed power and a gradient, for (groups, axis, poses, lanes) displacements."""
    grid, rng = create_frequency_grid(size), np.random.default_rng(1)
    phases = np.float32(2 * np.pi / size * displacements).reshape(GROUP_COUNT, 2, -1)
    shape = GROUP_COUNT, len(grid.radius), WIDTH
    # Each output has a guard group on either side, because the kernels do not check their indices.
    buffers = [
        np.full((GROUP_COUNT + 2, *tail), np.nan, np.float32)
        for tail in ((4, grid.n**2 * WIDTH), shape[1:], phases.shape[1:])
    ]
    sums, power, gradients = (buffer[1:-1] for buffer in buffers)
    waves = np.stack([np.cos(phases), np.sin(phases)], 1), np.float32(weights**0.5).ravel(), grid.n, sums
    module.compute_otf_power(*waves, grid.window, np.full(shape[:2], 0.25, np.float32), power)
    module.compute_otf_power_gradient(*waves, grid.window_transpose, rng.random(shape, np.float32), gradients)
    assert all(np.isnan(buffer[[0, -1]]).all() and np.isfinite(buffer[1:-1]).all() for buffer in buffers)
    return power, gradients


@pytest.mark.parametrize(("size", "pose_count"), [(20, 4), (32, 32), (48, 44)])
def test_simd_kernels_match_numpy(size, pose_count):
    rng = np.random.default_rng(0)
    arguments = rng.normal(0, 3, (GROUP_COUNT, 2, pose_count, WIDTH)), rng.random((pose_count, WIDTH)), size
    for actual, expected in zip(
        evaluate_kernels(otf, *arguments), evaluate_kernels(reference_kernels, *arguments), strict=True
    ):
        np.testing.assert_allclose(actual, expected, atol=1e-4 * np.abs(expected).max())


def test_power_matches_the_fft_of_the_kernel():
    rng, size = np.random.default_rng(0), 32
    displacements, weights = rng.integers(-6, 7, (GROUP_COUNT, 2, 8, WIDTH)), rng.random((8, WIDTH)) / 4
    power, grid = evaluate_kernels(otf, displacements, weights, size)[0], create_frequency_grid(size)
    taps = [SMOOTHING, 1 - 2 * SMOOTHING, SMOOTHING]
    for group, lane in np.ndindex(GROUP_COUNT, WIDTH):
        kernel, (x, y) = np.zeros((size, size)), displacements[group, ..., lane]
        np.add.at(kernel, (y, x), weights[:, lane])
        expected = ndimage.convolve(np.abs(fft.fft2(kernel)) ** 2, np.outer(taps, taps), mode="wrap")
        assert power[group, :, lane] == pytest.approx(expected[grid.y_index, grid.x_index] + 0.25, abs=1e-4)
