import numpy as np
import pytest
from PIL import Image, ImageCms
from PIL.ExifTags import GPS, IFD, Base
from skimage import data


@pytest.fixture
def rgb_image():
    return np.ascontiguousarray(data.astronaut()[:300:2, :400:2])


@pytest.fixture
def icc_profile():
    return ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


@pytest.fixture
def exif():
    tags = Image.Exif()
    tags[Base.Model] = "Test camera"
    tags[IFD.Exif] = {Base.FocalLengthIn35mmFilm: 28, Base.DateTimeOriginal: "2020:01:02 03:04:05"}
    tags[IFD.GPSInfo] = {GPS.GPSLatitudeRef: "N"}
    return tags


@pytest.fixture
def create_noise():
    def create(shape, dtype):
        values = np.random.default_rng(0).random(shape)
        return (values * (1 if np.dtype(dtype).kind == "f" else np.iinfo(dtype).max)).astype(dtype)

    return create
