import numpy as np
import pytest
from PIL import Image
from scipy import fft, ndimage

from napari_depthdeblur._utils import resampling, tiles
from napari_depthdeblur._utils.lbfgs import minimize_batch
from napari_depthdeblur._utils.simd import WIDTH, allocate_aligned

TILES = np.random.default_rng(0).random((3, 24, 24), np.float32)


def test_lbfgs_solves_each_quadratic_like_a_dense_solver():
    rng = np.random.default_rng(0)
    factors, targets = rng.standard_normal((16, 12, 6), np.float32), rng.standard_normal((6, 16), np.float32)
    hessians = factors.mT @ factors

    def compute_cost(x):
        product = np.einsum("bij,jb->ib", hessians, x)
        return ((product / 2 - targets) * x).sum(0), np.ascontiguousarray(product - targets)

    points, costs = minimize_batch(compute_cost, np.zeros_like(targets), 30, 1.0)
    np.testing.assert_allclose(points.T, np.linalg.solve(hessians, targets.T[..., None])[..., 0], atol=2e-3)
    np.testing.assert_allclose(costs, compute_cost(points)[0], atol=1e-6)


def test_aligned_arrays_start_on_a_vector_boundary():
    for size in range(1, 40):
        array = allocate_aligned(size)
        assert len(array) == size and array.ctypes.data % (4 * WIDTH) == 0


def test_gradients_are_circular_and_pass_the_laplacian_spectrum():
    gradients = tiles.compute_gradients(TILES)
    np.testing.assert_array_equal(gradients, [np.roll(TILES, -1, axis) - TILES for axis in (2, 1)])
    expected = tiles.compute_power(fft.rfft2(TILES)) * tiles.get_laplacian_spectrum(24)
    np.testing.assert_allclose(
        tiles.compute_power(fft.rfft2(gradients)).sum(0), expected, rtol=1e-3, atol=1e-3
    )


def test_tile_filters_match_scipy():
    box, gaussian = tiles.filter_tiles_box(TILES, 5), tiles.filter_tiles_gaussian(TILES, 2)
    np.testing.assert_allclose(box, ndimage.uniform_filter(TILES, 5, axes=(1, 2)), atol=1e-5)
    np.testing.assert_allclose(
        gaussian, ndimage.gaussian_filter(TILES, 2, truncate=2.5, axes=(1, 2)), atol=1e-5
    )


@pytest.mark.parametrize("size", [8, 14, 24])
def test_cropped_lags_are_those_around_the_origin(size):
    lags = np.r_[: size // 2, -size // 2 : 0]
    np.testing.assert_allclose(
        tiles.crop_lags(fft.rfft2(TILES), size), TILES[:, lags[:, None], lags], atol=1e-5
    )


@pytest.mark.parametrize("shape", [(1, 1), (64, 65), (200, 63)])
def test_windows_cover_each_pixel_once(shape):
    counts = np.zeros(shape, int)
    for window in resampling.split_into_windows(shape, 64):
        counts[window] += 1
        assert max(counts[window].shape) <= 64
    assert (counts == 1).all()


@pytest.mark.parametrize(("repeat_edges", "mode"), [(True, "edge"), (False, "constant")])
def test_padded_crop_matches_numpy(repeat_edges, mode):
    expected = np.pad(TILES, ((0, 0), (10, 10), (10, 10)), mode)[:, 7:20, 15:40]
    np.testing.assert_array_equal(resampling.crop_padded(TILES, np.s_[-3:10, 5:30], repeat_edges), expected)


def test_sampling_a_grid_matches_a_crop_of_its_enlargement():
    actual = resampling.sample_grid(TILES[0], np.arange(10, 96), np.arange(30), (96, 48))
    np.testing.assert_allclose(actual, resampling.resize(TILES[0], (96, 48))[10:, :30], atol=1e-5)


def test_inpainting_ignores_the_unobserved_values():
    observed = np.pad(np.zeros((8, 8), bool), 8, constant_values=True)
    filled = resampling.inpaint(np.where(observed, TILES, np.float32(1000)), observed)
    np.testing.assert_array_equal(filled[:, observed], TILES[:, observed])
    assert np.abs(filled[:, ~observed] - 0.5).max() < 0.2


@pytest.mark.parametrize("method", [Image.Resampling.BILINEAR, Image.Resampling.LANCZOS])
@pytest.mark.parametrize("shape", [(33, 41), (70, 90), (161, 200)])
def test_resized_window_is_that_part_of_the_resized_plane(method, shape):
    plane = np.random.default_rng(0).random((70, 90), np.float32)
    whole = np.asarray(Image.fromarray(plane).resize(shape[::-1], method))
    for window in np.s_[11:25, 17:30], np.s_[-5:9, -3:12], np.s_[20 : shape[0] + 4, 30 : shape[1] + 7]:
        actual = resampling.resize_window(plane, shape, window, method)
        np.testing.assert_allclose(actual, resampling.crop_padded(whole, window), atol=1e-4)
