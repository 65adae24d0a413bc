import numpy as np
import pytest
from synthetic_scenes import convert_to_planes, create_motion, create_texture, render_photo

from napari_depthdeblur.model.noise import measure_noise
from napari_depthdeblur.model.response import compute_response_slope, decode_gamma, encode_gamma


@pytest.mark.parametrize("gamma", [1.0, 2.2])
def test_response_is_invertible_and_its_slope_matches_finite_differences(gamma):
    values = np.linspace(0, 3, 50)
    assert encode_gamma(decode_gamma(values, gamma), gamma) == pytest.approx(values, abs=1e-9)
    expected = (decode_gamma(values + 1e-6, gamma) - decode_gamma(values - 1e-6, gamma)) / 2e-6
    assert compute_response_slope(values, gamma) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("noise", [0.006, 0.03])
@pytest.mark.parametrize("clipped_row_count", [0, 80])
def test_noise_is_measured_outside_clipped_areas(noise, clipped_row_count):
    planes = convert_to_planes(render_photo(create_texture(128, 160), create_motion(pan=15), noise=noise))
    planes[:, :clipped_row_count] = 1
    assert measure_noise(planes) == pytest.approx(noise, rel=0.2)
