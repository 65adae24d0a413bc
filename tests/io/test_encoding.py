import errno
import os
import struct
from io import BytesIO

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageCms, PngImagePlugin
from PIL.ExifTags import GPS, IFD, Base

from napari_depthdeblur import InputError, Photo, Work, load_work, read_photo, save_work, write_photo


@pytest.mark.parametrize("channels", [(), (2,), (3,), (4,)])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("name", ["a.png", "a.TIF"])
def test_lossless_formats_keep_every_bit(tmp_path, create_noise, exif, name, dtype, channels):
    image = create_noise((33, 47, *channels), dtype)[::-1]
    write_photo(tmp_path / name, image, like=Photo(image, exif.tobytes()))
    decoded = read_photo(tmp_path / name)
    assert decoded.dtype == dtype and np.array_equal(decoded, image)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int16])
def test_tiff_keeps_any_dtype(tmp_path, create_noise, dtype):
    image = create_noise((33, 47, 3), dtype)
    write_photo(tmp_path / "a.tif", image)
    decoded = tifffile.imread(tmp_path / "a.tif")
    assert decoded.dtype == dtype and np.array_equal(decoded, image)


@pytest.mark.parametrize("white", [1, 255])
def test_floats_become_a_16_bit_png(tmp_path, rgb_image, white):
    write_photo(tmp_path / "a.png", rgb_image / 255 * white)
    assert np.array_equal(read_photo(tmp_path / "a.png"), rgb_image * np.uint16(257))


def test_jpeg_composites_transparent_pixels_on_white(tmp_path, rgb_image):
    write_photo(tmp_path / "a.jpg", np.dstack([rgb_image, np.zeros_like(rgb_image[..., 0])]))
    assert read_photo(tmp_path / "a.jpg").image.min() == 255


def add_thumbnail(exif):
    block = bytearray(exif.tobytes()[6:])
    order, thumbnail = ">" if block[:2] == b"MM" else "<", b"\xff\xd8 blurry thumbnail \xff\xd9"
    (count,) = struct.unpack_from(order + "H", block, 8)
    struct.pack_into(order + "I", block, 10 + 12 * count, len(block))
    entries = (513, 4, 1, len(block) + 30, 514, 4, 1, len(thumbnail))
    return b"Exif\0\0" + block + struct.pack(order + "HHHIIHHIII", 2, *entries, 0) + thumbnail


@pytest.mark.parametrize("name", ["b.png", "b.tif", "b.jpg"])
def test_metadata_is_kept_with_orientation_and_thumbnail_reset(tmp_path, rgb_image, exif, icc_profile, name):
    exif[Base.Orientation] = 6
    Image.fromarray(rgb_image).save(tmp_path / "a.jpg", exif=add_thumbnail(exif), icc_profile=icc_profile)
    photo = read_photo(tmp_path / "a.jpg")
    write_photo(tmp_path / name, photo.image, like=photo)
    with Image.open(tmp_path / name) as saved:
        tags = saved.getexif()
        assert saved.size == rgb_image.shape[:2] and saved.info["icc_profile"] == icc_profile
        assert tags[Base.Orientation] == 1 and tags[Base.Model] == "Test camera"
        assert tags.get_ifd(IFD.Exif)[Base.DateTimeOriginal] == "2020:01:02 03:04:05"
        assert tags.get_ifd(IFD.GPSInfo)[GPS.GPSLatitudeRef] == "N"
    assert b"blurry thumbnail" not in (tmp_path / name).read_bytes()


def test_the_source_is_never_overwritten(tmp_path, rgb_image):
    write_photo(tmp_path / "a.png", rgb_image)
    (tmp_path / "link").symlink_to(tmp_path)
    with pytest.raises(InputError, match="never overwritten"):
        write_photo(tmp_path / "link/a.png", rgb_image // 2, like=read_photo(tmp_path / "a.png"))
    assert np.array_equal(read_photo(tmp_path / "a.png"), rgb_image)


@pytest.mark.parametrize(
    ("error", "expected_type"),
    [(OSError(errno.ENOSPC, "No space left"), InputError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_failed_write_keeps_the_old_file_and_removes_the_temporary_one(
    tmp_path, rgb_image, monkeypatch, error, expected_type
):
    def raise_error(_):
        raise error

    write_photo(tmp_path / "a.png", rgb_image)
    monkeypatch.setattr(os, "fsync", raise_error)
    with pytest.raises(expected_type):
        write_photo(tmp_path / "a.png", rgb_image // 2)
    assert os.listdir(tmp_path) == ["a.png"] and np.array_equal(read_photo(tmp_path / "a.png"), rgb_image)


def test_an_unknown_format_is_rejected(tmp_path, rgb_image):
    with pytest.raises(InputError, match="must end in"):
        write_photo(tmp_path / "a.gif", rgb_image)


OUTPUT_NAMES = ["b.png", "b.tif", "b.jpg"]


def convert_file(source_path, output_path):
    photo = read_photo(source_path)
    write_photo(output_path, photo.image, like=photo)
    return output_path


@pytest.mark.parametrize("name", ["a.png", "renamed.png"])
def test_the_original_of_saved_work_is_never_overwritten(tmp_path, rgb_image, name):
    write_photo(tmp_path / "a.png", rgb_image)
    save_work(tmp_path / "a.depthdeblur", Work(read_photo(tmp_path / "a.png")))
    (tmp_path / "a.png").rename(tmp_path / name)
    photo = load_work(tmp_path / "a.depthdeblur").photo
    with pytest.raises(InputError, match="never overwritten"):
        write_photo(tmp_path / name, rgb_image // 2, like=photo)
    assert np.array_equal(read_photo(tmp_path / name), rgb_image)
    for image in (rgb_image // 2, rgb_image, rgb_image):
        write_photo(tmp_path / "export.png", image, like=photo)
        assert np.array_equal(read_photo(tmp_path / "export.png"), image)


@pytest.mark.parametrize("bit_depth", [10, 12, 14, 16])
def test_a_jpeg_has_normal_brightness_at_any_bit_depth(tmp_path, rgb_image, bit_depth):
    write_photo(tmp_path / "a.jpg", rgb_image.astype(np.uint16) << (bit_depth - 8))
    assert read_photo(tmp_path / "a.jpg").image.mean() == pytest.approx(rgb_image.mean(), abs=1.5)


@pytest.mark.parametrize("peak", [12, 200, 5000])
@pytest.mark.parametrize(("name", "scale"), [("a.jpg", 1), ("a.png", 257)])
def test_hdr_highlights_do_not_darken_the_image(tmp_path, rgb_image, peak, name, scale):
    image = rgb_image / np.float32(255)
    image[:5, :5] = peak
    write_photo(tmp_path / name, image)
    assert read_photo(tmp_path / name).image.mean() / scale == pytest.approx(rgb_image.mean(), abs=1.5)


@pytest.mark.parametrize("name", OUTPUT_NAMES)
def test_non_ascii_exif_text_keeps_its_bytes(tmp_path, rgb_image, name):
    texts = {
        Base.Artist: "Zoë",
        Base.Copyright: "© 2026",
        Base.ImageDescription: "東京",
        Base.LensModel: "Ω lens",
    }
    placeholders = {
        tag: chr(65 + index) * len(text.encode()) for index, (tag, text) in enumerate(texts.items())
    }
    tags = Image.Exif()
    tags.update(placeholders)
    tags[IFD.Exif] = {Base.LensModel: tags.pop(Base.LensModel)}
    block = tags.tobytes()
    for tag, text in texts.items():
        block = block.replace(placeholders[tag].encode(), text.encode())
    Image.fromarray(rgb_image).save(tmp_path / "a.jpg", exif=block)
    with Image.open(convert_file(tmp_path / "a.jpg", tmp_path / name)) as saved:
        saved_tags = dict(saved.getexif()) | saved.getexif().get_ifd(IFD.Exif)
    assert {tag: saved_tags[tag].encode("latin-1").decode() for tag in texts} == texts


@pytest.mark.parametrize(
    ("note", "is_kept"), [(b"Apple iOS\0\0\1MM\0\0", True), (b"\1\0\x95\0\2\0 \0", False)]
)
def test_only_a_relocatable_maker_note_is_kept(tmp_path, rgb_image, exif, note, is_kept):
    exif[IFD.Exif][Base.MakerNote] = note
    Image.fromarray(rgb_image).save(tmp_path / "a.jpg", exif=exif)
    assert (note in convert_file(tmp_path / "a.jpg", tmp_path / "b.jpg").read_bytes()) == is_kept


@pytest.mark.parametrize("name", OUTPUT_NAMES)
@pytest.mark.parametrize("source_name", ["a.jpg", "a.png", "a.tif"])
def test_resolution_is_kept_and_rotated(tmp_path, rgb_image, exif, source_name, name):
    exif[Base.Orientation] = 6
    Image.fromarray(rgb_image).save(tmp_path / source_name, dpi=(600, 300), exif=exif.tobytes())
    with Image.open(convert_file(tmp_path / source_name, tmp_path / name)) as saved:
        assert saved.info["dpi"] == pytest.approx((300, 600), abs=0.1)


@pytest.mark.parametrize(
    "options",
    [
        {"imagej": True, "resolution": (2, 4), "metadata": {"unit": "um"}},
        {"ome": True, "metadata": {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.25}},
    ],
)
def test_micrometre_calibration_is_kept(tmp_path, rgb_image, options):
    tifffile.imwrite(tmp_path / "a.tif", rgb_image[..., 0], **options)
    with tifffile.TiffFile(convert_file(tmp_path / "a.tif", tmp_path / "b.tif")) as saved:
        assert saved.series[0].mpp == (0.5, 0.25)
    png_info = imagecodecs.png_info(convert_file(tmp_path / "a.tif", tmp_path / "b.png").read_bytes())
    assert png_info["resolution"] == (2_000_000, 4_000_000)


def test_a_frame_keeps_the_calibration_of_its_stack(tmp_path, create_noise):
    stack = create_noise((5, 40, 48), np.uint8)
    tifffile.imwrite(tmp_path / "a.tif", stack, imagej=True, resolution=(2, 4), metadata={"unit": "um"})
    write_photo(tmp_path / "b.tif", stack[2] // 2, like=Photo(stack[2], path=tmp_path / "a.tif"))
    with tifffile.TiffFile(tmp_path / "b.tif") as saved:
        assert saved.series[0].shape == (40, 48) and saved.series[0].mpp == (0.5, 0.25)


def get_displayed_color(path):
    with Image.open(path) as image:
        profiles = BytesIO(image.info["icc_profile"]), ImageCms.createProfile("sRGB")
        return ImageCms.profileToProfile(image, *profiles, outputMode="RGB").getpixel((0, 0))


@pytest.mark.parametrize("name", OUTPUT_NAMES)
@pytest.mark.parametrize("source_name", ["a.heic", "a.avif", "a.png"])
@pytest.mark.parametrize(
    ("cicp", "stored", "expected_srgb"),
    [
        ((12, 13), (200, 100, 50), (215, 93, 31)),  # Display P3
        ((9, 18), (97,) * 3, (100,) * 3),  # BT.2408's 18% grey card: 38% in HLG and PQ, 26 cd/m2 of 203.
        ((9, 16), (97,) * 3, (100,) * 3),
    ],
)
def test_cicp_colours_are_displayed_correctly(tmp_path, source_name, name, cicp, stored, expected_srgb):
    image, source_path = np.full((64, 64, 3), stored, np.uint8), tmp_path / source_name
    if source_name == "a.heic":
        options = {"color_primaries": cicp[0], "transfer_characteristics": cicp[1], "matrix_coefficients": 6}
        pillow_heif.from_pillow(Image.fromarray(image)).save(source_path, quality=-1, **options)
    else:
        encode = imagecodecs.avif_encode if source_name == "a.avif" else imagecodecs.png_encode
        source_path.write_bytes(encode(image, primaries=cicp[0], transfer=cicp[1]))
    assert get_displayed_color(convert_file(source_path, tmp_path / name)) == pytest.approx(
        expected_srgb, abs=4
    )
    if name == "b.png":
        png_info = imagecodecs.png_info((tmp_path / name).read_bytes())
        assert (png_info["primaries"], png_info["transfer"]) == cicp


@pytest.mark.parametrize("name", OUTPUT_NAMES)
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_png_gamma_is_displayed_correctly(tmp_path, mode, name):
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", struct.pack(">I", 100_000))
    Image.new("L", (40, 40), 46).convert(mode).save(tmp_path / "a.png", pnginfo=chunks)
    assert get_displayed_color(convert_file(tmp_path / "a.png", tmp_path / name)) == pytest.approx(
        [118] * 3, abs=2
    )
