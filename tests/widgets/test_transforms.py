"""Results lie exactly over their source, whatever kind of layer it is."""

import dask.array as da
import numpy as np
import pytest

TRANSFORMS = {
    "scaled": {"scale": (0.5, 2), "translate": (100, -40), "units": ("mm", "mm")},
    "rotated": {"scale": (2, 3), "translate": (5, 7), "rotate": 30, "shear": [0.2]},
    "affine": {"scale": (2, 2), "affine": [[0.8, -0.6, 12], [0.6, 0.8, -3], [0, 0, 1]]},
}


def get_world_corners(layer):
    height, width = layer.level_shapes[0][layer.ndim - 2 : layer.ndim]
    points = [(row - 0.5, column - 0.5) for row in (0, height) for column in (0, width)]
    return np.array([layer.data_to_world((0,) * (layer.ndim - 2) + point)[-2:] for point in points])


def assert_aligned(photo, layers):
    for layer in layers:
        np.testing.assert_allclose(
            get_world_corners(layer), get_world_corners(photo), atol=1e-6, err_msg=layer.name
        )


def scribble_and_deblur(driver, scene):
    driver.click(driver.partition.brushes.color_buttons[1])
    driver.layers["photo scribbles"].data = scene.scribbles.copy()
    driver.wait_until_idle()
    driver.run_deblur()


@pytest.mark.parametrize("transform", TRANSFORMS.values(), ids=TRANSFORMS)
def test_results_lie_over_a_transformed_photo_and_move_with_it(driver, scene, transform):
    photo = driver.add_photo(scene.image, **transform)
    scribble_and_deblur(driver, scene)
    driver.click(driver.partition.mattes_button)
    assert len(driver.layers) == 6
    assert_aligned(photo, driver.layers)
    photo.translate, photo.scale = (-8, 3), (4, 1)
    assert_aligned(photo, driver.layers)


def test_a_multiscale_dask_photo_is_deblurred_at_full_size(driver, scene):
    levels = [da.from_array(scene.image[::step, ::step], chunks=64) for step in (1, 2, 4)]
    photo = driver.add_photo(levels, multiscale=True, rgb=True, scale=(3, 3))
    scribble_and_deblur(driver, scene)
    np.testing.assert_array_equal(driver.layers["photo restored"].data, scene.result.restored)
    assert_aligned(photo, driver.layers)


def test_the_displayed_frame_of_a_scaled_colour_stack_is_used(driver, scene):
    stack = np.stack([scene.image[::-1], scene.image // 2, scene.image, scene.image[:, ::-1]])
    photo = driver.add_photo(stack, rgb=True, scale=(5, 2, 2), translate=(10, 1, 1))
    driver.viewer.dims.set_point(0, 20)
    scribble_and_deblur(driver, scene)
    np.testing.assert_array_equal(driver.layers["photo restored"].data[2], scene.result.restored)
    driver.click(driver.partition.mattes_button)
    mattes = driver.layers["photo mattes"]
    assert mattes.data.shape == (2, 1, 96, 128) and mattes.data_to_world((0, 0, 0, 0))[1] == 20
    assert_aligned(photo, driver.layers)


def test_float_rgba_keeps_its_alpha_and_its_display_settings(driver, scene):
    driver.add_photo(
        np.dstack([scene.image / 255, np.full((96, 128), 0.5)]), contrast_limits=(0.1, 0.9), gamma=0.8
    )
    driver.run_deblur()
    restored = driver.layers["photo restored"]
    assert restored.rgb and (restored.data[..., 3] == 0.5).all()
    np.testing.assert_allclose(restored.data[..., :3] * 255, scene.result.restored, atol=1)
    assert (list(restored.contrast_limits), restored.gamma) == ([0.1, 0.9], 0.8)
