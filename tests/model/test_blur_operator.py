from dataclasses import replace

import numpy as np
import pytest
import reference_kernels
from scipy import ndimage
from synthetic_scenes import average_warps, convert_to_planes, create_motion, create_texture

from napari_depthdeblur import Motion
from napari_depthdeblur.model import sparse_psf
from napari_depthdeblur.model.blur_operator import BlurOperator
from napari_depthdeblur.model.psf import splat_centered_kernels
from napari_depthdeblur.model.rendering import blur_image
from napari_depthdeblur.model.scene import LayeredScene
from napari_depthdeblur.model.warp import warp_scene

SHAPE = 90, 117
WINDOWS = [np.s_[0:90, 0:117], np.s_[13:61, 40:117]]
MOTION = replace(create_motion(shift=12, pan=5, roll=0.03, seed=1), gamma=1.0)


def create_mosaic(inverse_depths):
    cells = np.random.default_rng(0).integers(len(inverse_depths), size=(5, 6), dtype=np.uint8)
    return LayeredScene(cells.repeat(18, 0).repeat(20, 1)[:, :117], np.float32(inverse_depths)[:, None, None])


@pytest.mark.parametrize("softness", [-0.3, 0, 1.2])
@pytest.mark.parametrize("window", WINDOWS)
def test_adjoint_is_exact(softness, window):
    blur = BlurOperator(replace(MOTION, softness=softness, focal=120), create_mosaic([0.2, 0.6, 1]), window)
    x, y = np.random.default_rng(0).standard_normal((2, *blur.shape), np.float32)
    assert np.vdot(blur.apply(x), y) == pytest.approx(np.vdot(x, blur.apply_adjoint(y)), rel=1e-3, abs=1e-3)


@pytest.mark.parametrize(
    ("kernel", "reference"),
    [
        (sparse_psf.gather_layer, reference_kernels.gather_layer),
        (sparse_psf._scatter_layer, reference_kernels.scatter_layer),
    ],
    ids=["gather", "scatter"],
)
def test_simd_kernels_match_plain_loops(kernel, reference):
    blocks = BlurOperator(MOTION, create_mosaic([0.2, 0.6, 1]), WINDOWS[1]).blocks
    source, initial = np.random.default_rng(0).standard_normal((2, blocks.labels.size), np.float32)
    for layer in range(3):
        actual, expected = initial.copy(), initial.copy()
        kernel(blocks, layer, source, actual)
        reference(blocks, layer, source, expected)
        assert np.abs(expected - initial).max() > 0.1
        np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("extent", [0.5, 7.9, 16, 33, 150])
@pytest.mark.parametrize("window", [*WINDOWS, np.s_[89:90, 116:117]])
def test_unchecked_simd_indices_stay_within_the_canvas(extent, window):
    motion = replace(create_motion(extent, extent / 2, 0.05, seed=2), focal=60)
    blur = BlurOperator(motion, create_mosaic([0.2, 1]), window)
    blocks, last = blur.blocks, sparse_psf.BLOCK_SIZE - 1
    positions = blocks.corners.repeat(np.diff(blocks.tap_starts)) + blocks.tap_offsets
    for indices, length in zip(np.divmod(positions, blocks.stride), blur.shape, strict=True):
        assert indices.min() >= 0 and indices.max() + last < length


def test_constant_image_stays_constant_across_occlusions():
    blurred = blur_image(np.full((1, *SHAPE), 0.4, np.float32), MOTION, create_mosaic([0.1, 0.5, 1]))
    assert np.abs(blurred - 0.4).max() < 1e-4


def test_layers_at_one_depth_blur_as_one_convolution():
    motion, planes = replace(create_motion(shift=9), gamma=1.0), convert_to_planes(create_texture(*SHAPE))
    kernel = splat_centered_kernels(0.7 * motion.shift[None], motion.weights, 8)
    blurred = blur_image(planes, motion, create_mosaic([0.7, 0.7, 0.7]))
    assert np.abs(blurred - ndimage.convolve(planes, kernel, mode="nearest")).max() < 5e-3


def test_operator_matches_an_independent_renderer():
    image, order = create_texture(*SHAPE), (np.indices(SHAPE)[1] > 60).astype(np.uint8)
    scene = LayeredScene(order, np.float32([0.4, 1])[:, None, None])
    expected = average_warps(image / 255, MOTION, np.where(order, 1, 0.4)).transpose(2, 0, 1)
    assert np.std(blur_image(convert_to_planes(image), MOTION, scene) - expected) < 0.006
    assert np.std(convert_to_planes(image) - expected) > 0.05


def test_occluding_edge_has_the_blur_of_the_near_layer():
    order, x = (np.indices((48, 64))[1] >= 32).astype(np.uint8), np.linspace(-8, 8, 65)
    motion = Motion(np.c_[x, 0 * x], np.zeros((65, 2)), 0 * x, np.full(65, 1 / 65))
    edge = blur_image(np.float32(order[None]), motion, LayeredScene(order, np.array([[[0.0]], [[1.0]]])))
    assert np.abs(edge[0, 24] - ((np.arange(64) - 23.5) / 16).clip(0, 1)).max() < 0.08


def test_warp_moves_each_layer_by_its_parallax():
    image, order = create_texture(*SHAPE), (np.indices(SHAPE)[1] >= 60).astype(np.uint8)
    pose = Motion.from_poses(np.array([[-4.0, 0, 0, 2, 0]]), np.ones(1))
    view = warp_scene(image, LayeredScene(order, np.float32([0.25, 1])[:, None, None]), pose)
    np.testing.assert_array_equal(view[2:, :56], image[:-2, 1:57])
    np.testing.assert_array_equal(view[2:, 56:-4], image[:-2, 60:])


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float16])
def test_warp_is_independent_of_dtype_and_block_size(dtype, monkeypatch):
    image, order = create_texture(*SHAPE), np.uint8(np.digitize(np.indices(SHAPE)[1], (30, 60)))
    scene = LayeredScene(order, np.float32([0.25, 0.6, 1])[:, None, None])
    pose = Motion.from_poses(np.array([[6.2, 1.3, 0, 0, 0]]), np.ones(1))
    expected = warp_scene(np.float32(image), scene, pose)
    monkeypatch.setattr("napari_depthdeblur.model.warp.BLOCK_SIZE", 8)
    view = warp_scene(image.astype(dtype), scene, pose)
    assert view.dtype == dtype
    np.testing.assert_allclose(view, expected, atol=0.51)
