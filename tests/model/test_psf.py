import numpy as np
import pytest

from napari_depthdeblur.model.psf import (
    compute_blur_length,
    create_gaussian_taps,
    sample_planes,
    splat_centered_kernels,
    splat_kernels,
)


def test_sampling_is_the_adjoint_of_splatting():
    rng = np.random.default_rng(3)
    displacements, weights = rng.normal(0, 9, (3, 20, 2)), rng.random(20)
    planes = rng.random((3, 16, 16), np.float32)
    expected = (sample_planes(displacements, planes)[0] @ weights).sum()
    assert np.vdot(splat_kernels(displacements, weights, 16), planes) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("axis", [0, 1])
def test_sampled_derivatives_match_finite_differences(axis):
    rng, step = np.random.default_rng(0), 1e-6 * np.eye(2)[axis]
    displacements, planes = rng.normal(0, 9, (3, 20, 2)), rng.random((3, 16, 16), np.float32)
    samples, moved = (sample_planes(points, planes) for points in (displacements, displacements + step))
    assert (moved[0] - samples[0]) / 1e-6 == pytest.approx(samples[1 + axis], abs=1e-4)


def test_splatting_keeps_the_mass_and_centroid():
    kernel = splat_centered_kernels(np.array([[[1.25, -2.5], [-3, 0.5]]]), np.array([0.75, 0.25]), 4)[0]
    y, x = np.mgrid[-4:5, -4:5]
    assert [kernel.sum(), np.vdot(kernel, x), np.vdot(kernel, y)] == pytest.approx([1, 0.1875, -1.75])


@pytest.mark.parametrize("sigma", [-0.4, 0.3, 0.8, 2.5])
def test_gaussian_taps_add_the_signed_variance(sigma):
    taps = create_gaussian_taps(sigma)
    assert taps.sum() == pytest.approx(1)
    assert taps @ (np.arange(len(taps)) - len(taps) // 2) ** 2 == pytest.approx(sigma * abs(sigma), rel=0.03)


def test_blur_length_of_a_uniform_line_is_its_length():
    line = np.outer(np.linspace(0, 1, 500), [6, 8])
    assert compute_blur_length(line, np.ones(500)) == pytest.approx(10, rel=0.01)
