from dataclasses import replace

import numpy as np
import pytest
from scipy import fft, ndimage
from scipy.sparse.linalg import LinearOperator, gmres
from synthetic_scenes import convert_to_planes, create_flat_scene, create_motion, create_texture

from napari_depthdeblur.deconvolution.dct_denoiser import BLOCK_SIZE, STRIDE, denoise_dct
from napari_depthdeblur.deconvolution.hqs import solve_data_step
from napari_depthdeblur.deconvolution.l0_gradient import deconvolve_l0
from napari_depthdeblur.deconvolution.wiener import deconvolve_at_depth, filter_wiener
from napari_depthdeblur.model.blur_operator import BlurOperator
from napari_depthdeblur.model.psf import splat_kernels
from napari_depthdeblur.model.scene import LayeredScene


def create_otf(extent, size):
    motion = create_motion(pan=extent)
    return fft.rfft2(splat_kernels(motion.pan[None], motion.weights, size))


def test_data_step_matches_scipy():
    scene = LayeredScene(np.uint8(np.indices((32, 32))[1] > 13), np.float32([0.4, 1])[:, None, None])
    blur = BlurOperator(replace(create_motion(shift=7), softness=0.5), scene, np.s_[0:32, 0:32])
    size, rng = blur.blocks.labels.size, np.random.default_rng(0)
    residual = rng.standard_normal(size, np.float32)
    weights, slope, preconditioner = 0.5 + 2 * rng.random((3, size), np.float32)

    def apply_system(x):
        return slope * blur.apply_adjoint(weights * blur.apply(np.float32(slope * x)).ravel()).ravel() + x

    right_side = slope * blur.apply_adjoint(residual).ravel()
    expected, status = gmres(LinearOperator((size, size), apply_system, dtype=float), right_side, rtol=1e-6)
    actual = solve_data_step(blur.blocks, residual, weights, slope, preconditioner, 40)
    assert status == 0
    np.testing.assert_allclose(actual, expected, atol=1e-3)


def test_wiener_filter_matches_dense_regularized_least_squares():
    size = 12
    otf, tile = create_otf(4, size), np.random.default_rng(0).random((1, size, size), np.float32)
    identity = np.eye(size**2).reshape(-1, size, size)
    blur = fft.irfft2(fft.rfft2(identity) * otf).reshape(size**2, -1).T
    differences = np.vstack(
        [(np.roll(identity, 1, axis) - identity).reshape(size**2, -1).T for axis in (1, 2)]
    )
    actual, denominator = filter_wiener(fft.rfft2(tile), otf, 0.1)
    weight = (denominator - np.abs(otf) ** 2)[0, size // 2, size // 2] / 8  # The Laplacian at Nyquist is 8.
    expected = np.linalg.solve(blur.T @ blur + weight * differences.T @ differences, blur.T @ tile.ravel())
    assert weight == pytest.approx(0.1, rel=0.1) and actual.ravel() == pytest.approx(expected, abs=1e-4)


def test_l0_deconvolution_recovers_a_piecewise_constant_tile():
    sharp, otf = np.pad(np.ones((1, 20, 14), np.float32), ((0, 0), (14, 14), (17, 17))), create_otf(7, 48)
    blurred = fft.irfft2(fft.rfft2(sharp) * otf)
    latent, residual = deconvolve_l0(fft.rfft2(blurred), otf, np.array([0.01]))
    assert np.std(latent - sharp) < 0.3 * np.std(blurred - sharp)
    np.testing.assert_allclose(residual, blurred - fft.irfft2(fft.rfft2(latent) * otf), atol=1e-5)


def test_tiled_deconvolution_reduces_the_error():
    scene = create_flat_scene()
    gray, sharp = (convert_to_planes(image).mean(0) for image in (scene.photo, scene.sharp))
    for latent in deconvolve_at_depth(gray, 0.002, scene.motion, 1.0, with_l0=True)[:2]:
        assert np.std(latent - sharp) < 0.7 * np.std(gray - sharp)


@pytest.mark.parametrize("phase", [0, 3])
def test_dct_denoiser_matches_blockwise_scipy(phase):
    plane = ndimage.gaussian_filter(np.random.default_rng(0).random((21, 27), np.float32), 0.7)
    total, weights = 1e-9 * plane.astype(float), np.full(plane.shape, 1e-9)
    for top in range(phase, len(plane) - BLOCK_SIZE + 1, STRIDE):
        for left in range(plane.shape[1] - BLOCK_SIZE + 1):
            block = np.s_[top : top + BLOCK_SIZE, left : left + BLOCK_SIZE]
            coefficients = fft.dctn(plane[block], norm="ortho")
            gains = coefficients**4 / (coefficients**4 + (2.2 * 0.05) ** 4)
            gains[0, 0] = 1
            total[block] += fft.idctn(gains * coefficients, norm="ortho") / (gains**2).sum()
            weights[block] += 1 / (gains**2).sum()
    np.testing.assert_allclose(denoise_dct(plane[None], 0.05, phase)[0], total / weights, atol=1e-5)


def test_dct_denoiser_removes_noise_and_keeps_its_input():
    clean = convert_to_planes(create_texture(64, 80))
    noisy = clean + 0.05 * np.random.default_rng(0).standard_normal(clean.shape, np.float32)
    assert np.std(denoise_dct(noisy, 0.05, 0) - clean) < 0.035
    assert np.std(noisy - clean) == pytest.approx(0.05, rel=0.03)
