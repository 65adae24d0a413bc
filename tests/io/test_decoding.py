import pickle
import struct
import zlib

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageOps, PngImagePlugin
from PIL.ExifTags import IFD, Base

from napari_depthdeblur import InputError, read_depth_prior, read_photo


def compute_mean_error(a, b):
    return np.abs(np.asarray(a, float) - b).mean()


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "palette.tif", "a.webp", "a.heic", "a.avif"])
def test_every_orientation_is_applied(tmp_path, rgb_image, exif, name, orientation):
    exif[Base.Orientation] = orientation
    stored = Image.fromarray(rgb_image)
    stored = stored.quantize() if "palette" in name else stored
    stored.info["exif"] = exif.tobytes()
    if name.endswith("heic"):
        heif = pillow_heif.from_bytes("RGB", stored.size, stored.tobytes())
        heif.save(tmp_path / name, exif=exif.tobytes(), quality=80, enc_params={"preset": "ultrafast"})
    else:
        stored.save(tmp_path / name, exif=exif.tobytes())
    photo = read_photo(tmp_path / name)
    assert compute_mean_error(photo, ImageOps.exif_transpose(stored).convert("RGB")) < 8
    assert photo.focal_length == 28


@pytest.mark.parametrize("name", ["IMG 01.JPG", "écran 写真.jpeg", "really-a-jpeg.png", "no-extension"])
def test_a_progressive_jpeg_is_read_whatever_its_name(tmp_path, rgb_image, name):
    Image.fromarray(rgb_image).save(tmp_path / name, "JPEG", progressive=True, quality=95)
    assert compute_mean_error(read_photo(str(tmp_path / name)), rgb_image) < 4


@pytest.mark.parametrize("name", ["a.jpg", "a.tif"])
def test_cmyk_becomes_rgb(tmp_path, rgb_image, name):
    Image.fromarray(rgb_image).convert("CMYK").save(tmp_path / name)
    assert compute_mean_error(read_photo(tmp_path / name), rgb_image) < 6


def test_a_palette_keeps_its_transparency(tmp_path, rgb_image):
    indexed = Image.fromarray(rgb_image).quantize()
    indexed.save(tmp_path / "a.png", transparency=0)
    image = read_photo(tmp_path / "a.png").image
    assert np.array_equal(image[..., :3], indexed.convert("RGB"))
    assert np.array_equal(image[..., 3] == 0, np.asarray(indexed) == 0)


@pytest.mark.parametrize("channels", [(), (2,), (3,), (4,)])
def test_a_16_bit_png_keeps_every_bit(tmp_path, create_noise, channels):
    image = create_noise((33, 47, *channels), np.uint16)
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(image))
    assert np.array_equal(read_photo(tmp_path / "a.png"), image)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize(
    "options", [{"compression": "lzw"}, {"byteorder": ">"}, {"tile": (16, 16)}, {"bigtiff": True}]
)
def test_tiff_variants_are_lossless(tmp_path, create_noise, dtype, options):
    image = create_noise((33, 47, 3), dtype)
    tifffile.imwrite(tmp_path / "a.tif", image, photometric="rgb", **options)
    photo = read_photo(tmp_path / "a.tif")
    assert photo.dtype == dtype and np.array_equal(photo, image)


def test_a_planar_tiff_gets_its_channels_last(tmp_path, create_noise):
    planes = create_noise((3, 33, 47), np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", planes, photometric="rgb", planarconfig="separate")
    assert np.array_equal(read_photo(tmp_path / "a.tif"), planes.transpose(1, 2, 0))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_white_is_zero_tiff_is_not_a_negative(tmp_path, create_noise, dtype):
    image = create_noise((33, 47), dtype)
    tifffile.imwrite(tmp_path / "a.tif", ~image, photometric="miniswhite")
    assert np.array_equal(read_photo(tmp_path / "a.tif"), image)


def test_premultiplied_alpha_is_undone(tmp_path, rgb_image):
    image = np.dstack([rgb_image // 2, np.full(rgb_image.shape[:2], 128, np.uint8)])
    tifffile.imwrite(tmp_path / "a.tif", image, photometric="rgb", extrasamples=["assocalpha"])
    assert compute_mean_error(read_photo(tmp_path / "a.tif")[..., :3], rgb_image) < 2


def test_a_10_bit_heic_keeps_its_precision(tmp_path, rgb_image):
    high_depth = rgb_image * np.uint16(257)
    pillow_heif.from_bytes("RGB;16", high_depth.shape[1::-1], high_depth.tobytes()).save(
        tmp_path / "a.heic", quality=90
    )
    photo = read_photo(tmp_path / "a.heic")
    assert photo.dtype == np.uint16 and compute_mean_error(photo, high_depth) < 5 * 257


def write_dng(path, mosaic, *extra_tags, **options):
    tags = [
        (50706, "B", 4, (1, 4, 0, 0)),  # DNGVersion
        (33421, "H", 2, (2, 2)),  # CFARepeatPatternDim
        (33422, "B", 4, (0, 1, 1, 2)),  # CFAPattern
    ]
    tifffile.imwrite(path, mosaic, photometric="cfa", extratags=[*tags, *extra_tags], **options)


@pytest.mark.parametrize(("orientation", "rotation_count"), [(1, 0), (3, 2), (6, -1), (8, 1)])
def test_camera_raw_is_cropped_and_rotated(tmp_path, orientation, rotation_count):
    mosaic = np.full((128, 192), 500, np.uint16)
    mosaic[:56, :64] = 30000
    crop_tags = (50719, "H", 2, (24, 16)), (50720, "H", 2, (160, 96))  # DefaultCropOrigin and Size
    write_dng(tmp_path / "a.DNG", mosaic, *crop_tags, (Base.Orientation, "H", 1, orientation))
    photo = read_photo(tmp_path / "a.DNG")
    expected = np.zeros((96, 160), bool)
    expected[:40, :40] = True
    assert photo.dtype == np.uint16
    assert np.mean((photo[..., 1] > 45000) != np.rot90(expected, rotation_count)) < 0.01


def test_developed_raw_is_tagged_as_srgb(tmp_path, create_noise):
    tags = Image.Exif()
    tags.endian = "<"
    tags.update({256: 96, 257: 64, 258: 16, 259: 1, 262: 32803, 273: 0, 277: 1, 278: 64, 279: 2 * 64 * 96})
    tags.update({50706: b"\1\4\0\0", 33421: (2, 2), 33422: b"\0\1\1\2"})
    tags[IFD.Exif] = {Base.ColorSpace: 0xFFFF, IFD.Interop: {1: "R03"}}  # Adobe RGB
    (tmp_path / "a.dng").write_bytes(tags.tobytes()[6:] + create_noise((64, 96), "<u2").tobytes())
    tags = Image.Exif()
    tags.load(read_photo(tmp_path / "a.dng").exif)
    assert tags.get_ifd(IFD.Exif)[Base.ColorSpace] == 1 and IFD.Interop not in tags.get_ifd(IFD.Exif)


def test_raw_errors_distinguish_compression_from_truncation(tmp_path, create_noise):
    write_dng(tmp_path / "a.dng", create_noise((64, 96), np.uint16), compression="jpegxl")
    with pytest.raises(InputError, match="unsupported compression"):
        read_photo(tmp_path / "a.dng")
    write_dng(tmp_path / "a.dng", create_noise((64, 96), np.uint16))
    (tmp_path / "a.dng").write_bytes((tmp_path / "a.dng").read_bytes()[:8000])
    with pytest.raises(InputError, match="damaged or truncated"):
        read_photo(tmp_path / "a.dng")


@pytest.mark.parametrize("bit_depth", [10, 12])
def test_avif_above_8_bits_fills_the_16_bit_range(tmp_path, create_noise, bit_depth):
    image = create_noise((40, 48, 3), np.uint16) >> (16 - bit_depth)
    (tmp_path / "a.avif").write_bytes(imagecodecs.avif_encode(image, 100, bitspersample=bit_depth, speed=10))
    np.testing.assert_allclose(
        read_photo(tmp_path / "a.avif").image, image * (65535 / (2**bit_depth - 1)), atol=1
    )


@pytest.mark.parametrize("name", ["a.HEIC", "a.avif", "a.dng"])
def test_napari_opens_formats_that_its_own_reader_cannot(tmp_path, rgb_image, name):
    from napari.components import ViewerModel
    from npe2 import PluginManager

    PluginManager.instance().discover()
    if name == "a.HEIC":
        pillow_heif.from_pillow(Image.fromarray(rgb_image)).save(tmp_path / name)
    elif name == "a.avif":
        Image.fromarray(rgb_image).save(tmp_path / name)
    else:
        write_dng(tmp_path / name, rgb_image[..., 1] * np.uint16(257))
    # napari's own reader also claims DNG, so napari asks which one to use.
    (layer,) = ViewerModel().open(tmp_path / name, plugin="napari-depthdeblur" if name == "a.dng" else None)
    assert layer.rgb and np.array_equal(layer.data, read_photo(tmp_path / name))


def test_a_leading_thumbnail_supplies_exif_but_not_pixels(tmp_path, rgb_image):
    with tifffile.TiffWriter(tmp_path / "a.tif") as writer:
        tags = [(Base.Orientation, "H", 1, 3), (Base.Model, "s", 0, "Test camera")]
        writer.write(rgb_image[::4, ::4], subfiletype=1, metadata=None, extratags=tags)
        writer.write(rgb_image, metadata=None)
    photo = read_photo(tmp_path / "a.tif")
    assert np.array_equal(photo, rgb_image[::-1, ::-1]) and b"Test camera" in photo.exif


@pytest.mark.parametrize("byteorder", "<>")
def test_bigtiff_keeps_its_orientation_and_exif(tmp_path, rgb_image, byteorder):
    tags = [(Base.Orientation, "H", 1, 6), (Base.Model, "s", 0, "Test camera")]
    tifffile.imwrite(tmp_path / "a.tif", rgb_image, bigtiff=True, byteorder=byteorder, extratags=tags)
    photo = read_photo(tmp_path / "a.tif")
    assert np.array_equal(photo, np.rot90(rgb_image, -1)) and b"Test camera" in photo.exif


def test_a_greyscale_tiff_with_three_samples_keeps_them(tmp_path, rgb_image):
    tifffile.imwrite(tmp_path / "a.tif", rgb_image, photometric="minisblack", planarconfig="contig")
    assert np.array_equal(read_photo(tmp_path / "a.tif"), rgb_image)


def test_further_series_and_channels_are_not_dropped(tmp_path, rgb_image):
    for _ in range(2):
        tifffile.imwrite(tmp_path / "series.tif", rgb_image, append=True)
    tifffile.imwrite(
        tmp_path / "channels.tif", rgb_image[..., :2], photometric="minisblack", planarconfig="contig"
    )
    for name in ("series.tif", "channels.tif"):
        with pytest.raises(InputError, match="is a stack"):
            read_photo(tmp_path / name)


def test_an_imagej_lookup_table_is_ignored_but_indexed_colour_is_applied(tmp_path, create_noise):
    indices, ramp = create_noise((40, 48), np.uint8), np.outer([0, 257, 0], range(256)).astype(np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", indices, imagej=True, colormap=ramp)
    assert np.array_equal(read_photo(tmp_path / "a.tif"), indices)
    palette = create_noise((3, 256), np.uint8)
    tifffile.imwrite(tmp_path / "a.tif", indices, imagej=True, colormap=palette * np.uint16(257))
    assert np.array_equal(read_photo(tmp_path / "a.tif"), palette.T[indices])


def test_a_png_with_large_xmp_is_read(tmp_path, rgb_image):
    chunks = PngImagePlugin.PngInfo()
    chunks.add_itxt("XML:com.adobe.xmp", "x" * 3_000_000, zip=True)
    Image.fromarray(rgb_image).save(tmp_path / "a.png", pnginfo=chunks)
    assert np.array_equal(read_photo(tmp_path / "a.png"), rgb_image)


def test_premultiplied_heic_alpha_is_undone(tmp_path, rgb_image):
    image = np.dstack([rgb_image // 2, np.full(rgb_image.shape[:2], 128, np.uint8)])
    pillow_heif.from_bytes("RGBa", image.shape[1::-1], image.tobytes()).save(tmp_path / "a.heic", quality=95)
    assert compute_mean_error(read_photo(tmp_path / "a.heic")[..., :3], rgb_image) < 6


@pytest.mark.parametrize(("pixels_per_inch", "expected"), [(200 / 22.3 * 25.4, 29), (5000, 0), (0, 0)])
def test_focal_length_is_derived_from_a_plausible_sensor_size(tmp_path, rgb_image, pixels_per_inch, expected):
    tags = Image.Exif()
    tags[IFD.Exif] = {Base.FocalLength: 18.0, Base.FocalPlaneXResolution: float(pixels_per_inch)}
    Image.fromarray(rgb_image[:133]).save(tmp_path / "a.jpg", exif=tags)
    assert read_photo(tmp_path / "a.jpg").focal_length == expected
    tags[Base.Software] = "Editor"
    Image.fromarray(rgb_image[:66, :100]).save(tmp_path / "a.jpg", exif=tags)
    assert read_photo(tmp_path / "a.jpg").focal_length == 0


def write_portrait_heic(path, image, depth):
    """pillow-heif cannot write depth, so write an auxiliary alpha image and change its type to depth."""
    pillow_heif.from_pillow(Image.fromarray(np.dstack([image, depth]))).save(path, quality=95)
    data = path.read_bytes()
    assert data.count(b"urn:mpeg:hevc:2015:auxid:1") == 1
    path.write_bytes(data.replace(b"urn:mpeg:hevc:2015:auxid:1", b"urn:mpeg:hevc:2015:auxid:2"))


def test_the_depth_map_of_a_portrait_heic_is_read(tmp_path, rgb_image):
    image, depth = rgb_image[:128, :192], np.indices((128, 192), np.uint8)[1]
    write_portrait_heic(tmp_path / "a.heic", image, depth)
    photo = read_photo(tmp_path / "a.heic")
    assert compute_mean_error(photo, image) < 5 and compute_mean_error(photo.depth_prior, depth) < 2
    assert np.array_equal(read_depth_prior(tmp_path / "a.heic"), photo.depth_prior)
    pillow_heif.from_pillow(Image.fromarray(image)).save(tmp_path / "a.heic")
    assert read_photo(tmp_path / "a.heic").depth_prior is None


def test_a_depth_prior_is_read_from_arrays_and_grey_images_only(tmp_path, create_noise, rgb_image):
    depth = create_noise((20, 30), np.uint16)
    np.save(tmp_path / "a.npy", depth[None])
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(np.dstack([depth] * 3)))
    for name in ("a.npy", "a.png"):
        np.testing.assert_array_equal(read_depth_prior(tmp_path / name), depth, strict=True)
    np.save(tmp_path / "a.npy", depth.ravel())
    Image.fromarray(rgb_image).save(tmp_path / "a.png")
    for name, message in (("a.npy", "2-D"), ("a.png", "in colour")):
        with pytest.raises(InputError, match=f"{name}: .*{message}"):
            read_depth_prior(tmp_path / name)


@pytest.mark.filterwarnings("ignore:::PIL")
@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
def test_corrupt_exif_does_not_prevent_decoding(tmp_path, rgb_image, exif, name):
    rng = np.random.default_rng(0)
    for _ in range(100):
        block = np.frombuffer(exif.tobytes(), np.uint8).copy()
        block[rng.integers(6, len(block), 4)] = rng.integers(0, 13, 4)
        Image.fromarray(rgb_image[:32, :32]).save(tmp_path / name, exif=block.tobytes(), dpi=(72, 72))
        assert read_photo(tmp_path / name).shape == (32, 32, 3)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.webp", "a.heic", "a.avif"])
def test_a_truncated_file_is_rejected(tmp_path, rgb_image, name):
    path = tmp_path / name
    if name.endswith("heic"):
        pillow_heif.from_pillow(Image.fromarray(rgb_image)).save(path)
    else:
        Image.fromarray(rgb_image).save(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(InputError, match=f"{name}: .*damaged"):
        read_photo(path)


def test_a_tiled_heic_that_lacks_its_last_tiles_is_rejected(tmp_path, rgb_image, monkeypatch):
    monkeypatch.setattr(pillow_heif.options, "GRID_TILE_SIZE", 64)
    path = tmp_path / "a.heic"
    pillow_heif.from_pillow(Image.fromarray(rgb_image)).save(path, quality=90)
    assert compute_mean_error(read_photo(path), rgb_image) < 5
    path.write_bytes(path.read_bytes()[:-2000])
    with pytest.raises(InputError, match="truncated"):
        read_photo(path)


def test_unreadable_files_name_the_cause(tmp_path, create_noise):
    (tmp_path / "empty.jpg").touch()
    tifffile.imwrite(tmp_path / "stack.tif", create_noise((5, 40, 40), np.uint8))
    for name, message in {
        "missing.jpg": "No such file",
        "empty.jpg": "not an image",
        "stack.tif": "stack",
    }.items():
        with pytest.raises(InputError, match=f"{name}: .*{message}"):
            read_photo(tmp_path / name)


@pytest.mark.filterwarnings("ignore:::PIL")
@pytest.mark.parametrize("side", [12_000, 60_000])
def test_an_oversized_image_is_rejected_from_its_header(tmp_path, side):
    data = imagecodecs.png_encode(np.zeros((8, 8, 3), np.uint8))
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    (tmp_path / "a.png").write_bytes(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((8, 8), np.uint8), metadata=None)
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as tiff:
        for tag in ("ImageWidth", "ImageLength", "RowsPerStrip"):
            tiff.pages[0].tags[tag].overwrite(side)
    for name in ("a.png", "a.tif"):
        with pytest.raises(InputError, match="limit is 120 megapixels"):
            read_photo(tmp_path / name)


def test_a_photo_can_be_pickled(tmp_path, rgb_image, exif):
    Image.fromarray(rgb_image).save(tmp_path / "a.png", exif=exif)
    photo = pickle.loads(pickle.dumps(read_photo(tmp_path / "a.png")))
    assert np.array_equal(photo, rgb_image) and photo.focal_length == 28
