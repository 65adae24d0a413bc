import numpy as np

from napari_depthdeblur.estimation.survey import find_hot_pixels


def test_hot_pixels_are_found_across_blocks_of_rows():
    planes = np.full((3, 300, 2000), 0.2, np.float32)
    planes[1, :, 5::10] = 0.9  # Lines are not specks, wherever a block of rows cuts them.
    rows = np.arange(2, 298)
    planes[:, :, :1500] = 0.2
    planes[rows % 3, rows, 5 * rows] = 0.9
    np.testing.assert_array_equal(np.argwhere(find_hot_pixels(planes, 0.01)).T, [rows, 5 * rows])
