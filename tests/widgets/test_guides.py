"""The rectangle, the mask, the streak and the depth map."""

import numpy as np

from napari_depthdeblur import write_photo


def draw_guides(driver):
    driver.select_tab("Guides")
    driver.click(driver.guides.draw_buttons["rectangle"])
    assert "Drag a rectangle" in driver.status
    driver.drag((5, 5), (15, 15), (30, 30))
    driver.drag((20, 30), (50, 60), (90, 110))
    assert len(driver.layers["photo rectangle"].data) == 1
    driver.click(driver.guides.draw_buttons["mask"])
    driver.drag((40, 30), (40, 90))
    driver.click(driver.guides.draw_buttons["streak"])
    driver.drag((50, 50), (53, 54), (56, 58), (54, 62), (52, 66))


def test_guides_drawn_with_the_mouse_reach_the_core_in_the_photos_pixels(driver, scene, deblur_calls):
    driver.add_photo(scene.image, scale=(2, 2), translate=(30, -10))
    draw_guides(driver)
    driver.run_deblur()
    (call,) = deblur_calls
    np.testing.assert_allclose(call.region, (20, 30, 90, 110), atol=1)
    np.testing.assert_allclose(call.trajectory[::2], [(50, 50), (56, 58), (52, 66)], atol=0.5)
    assert call.mask[40, 30:90].all() and not call.mask[60:].any() and call.scribbles is None
    restored = driver.layers["photo restored"].data
    np.testing.assert_array_equal(restored[85:], scene.image[85:])
    assert not np.array_equal(restored[40], scene.image[40])

    for button in driver.guides.clear_buttons.values():
        driver.click(button)
    driver.run_deblur()
    assert (deblur_calls[1].region, deblur_calls[1].mask, deblur_calls[1].trajectory) == (None, None, None)


def test_guides_are_saved_and_reopened_even_before_a_run(driver, scene, deblur_calls, tmp_path):
    depth = np.arange(24 * 32, dtype=np.uint16).reshape(24, 32)
    write_photo(tmp_path / "depth.png", depth)
    driver.add_photo(scene.image)
    draw_guides(driver)
    driver.choose_path(driver.guides.load_button, tmp_path / "depth.png")
    driver.choose_path(driver.deblur.save_work_button, tmp_path / "work")
    driver.run_deblur()
    driver.layers.clear()
    driver.choose_path(driver.partition.open_photos_button, tmp_path / "work.depthdeblur")
    assert not driver.session.state.has_unsaved_changes()
    driver.run_deblur()
    first, second = deblur_calls
    np.testing.assert_array_equal(second.depth_prior, depth)
    np.testing.assert_array_equal(second.mask != 0, first.mask != 0)
    np.testing.assert_allclose(second.trajectory, first.trajectory, atol=1e-4)
    assert second.region == first.region


def test_any_image_layer_can_be_the_depth_prior_and_is_then_not_a_photo(driver, scene, deblur_calls):
    depth = np.linspace(1, 5, 24 * 32).reshape(24, 32)
    driver.add_photo(scene.image)
    prior, colored = driver.add_photo(depth, name="disparity"), driver.add_photo(scene.image, name="colored")
    driver.click(driver.partition.next_button)
    driver.guides.depth_prior_box.value = colored
    driver.run_deblur()
    assert "colour" in driver.status
    driver.guides.depth_prior_box.value = prior
    driver.run_deblur()
    np.testing.assert_array_equal(deblur_calls[0].depth_prior, depth)
    assert [state.photo.name for state in driver.partition.photo_box.choices] == ["photo", "colored"]
    driver.layers.remove(prior)
    driver.run_deblur()
    assert deblur_calls[1].depth_prior is None
