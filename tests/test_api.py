"""Paths, napari layers and stacks as arguments."""

import json
import tracemalloc

import dask.array
import numpy as np
import pytest
import tifffile
from napari.layers import Image, Labels

import napari_depthdeblur as api

pytestmark = pytest.mark.usefixtures("deblur_calls")


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def create_noise(*shape, dtype=np.uint8):
    return np.random.default_rng(0).integers(0, 256, shape).astype(dtype)


def test_paths_and_layers_give_the_same_arguments_as_arrays(deblur_calls):
    image, depth, scribbles = create_noise(40, 48, 3), create_noise(10, 12), np.zeros((40, 48), np.uint8)
    scribbles[5:9, 5:30] = 3
    for name, array in (("a.png", image), ("s.png", scribbles), ("d.png", depth)):
        api.write_photo(name, array)
    api.deblur("a.png", "s.png", depth_prior="d.png", mask=scribbles)
    pyramid = Image([image, image[::2, ::2]], multiscale=True, rgb=True)
    for layer in (Image(image, rgb=True), pyramid):
        api.deblur(layer, Labels(scribbles), depth_prior=Image(depth), mask=Labels(scribbles))
    assert len(deblur_calls) == 3
    for call in deblur_calls:
        np.testing.assert_equal((np.asarray(call.image), call.scribbles), (image, scribbles))
        np.testing.assert_equal((call.depth_prior, call.mask), (depth, scribbles))


def test_the_depth_prior_of_a_photo_is_the_default(deblur_calls):
    embedded, explicit = np.eye(4), np.eye(5)
    photo = api.Photo(create_noise(40, 48), depth_prior=embedded)
    api.deblur(photo)
    api.deblur(photo, depth_prior=explicit)
    api.deblur(photo.image)
    np.testing.assert_equal([call.depth_prior for call in deblur_calls], [embedded, explicit, None])


def test_a_stack_layer_is_referred_to_deblur_frames():
    with pytest.raises(api.InputError, match="deblur_frames"):
        api.deblur(Image(create_noise(5, 40, 48)))


@pytest.mark.parametrize("wrap", [np.asarray, dask.array.from_array, Image])
@pytest.mark.parametrize("frame_shape", [(40, 48), (40, 48, 3)])
def test_frames_are_processed_lazily_with_their_own_scribbles(deblur_calls, wrap, frame_shape):
    stack, scribbles, steps = create_noise(2, 3, *frame_shape), create_noise(2, 3, 40, 48) % 3, []
    for count, (index, result) in enumerate(
        api.deblur_frames(wrap(stack), scribbles, progress=steps.append), 1
    ):
        assert len(deblur_calls) == count
        np.testing.assert_array_equal(result.restored, stack[index][::-1])
        np.testing.assert_array_equal(deblur_calls[-1].scribbles, scribbles[index])
    assert [step.fraction for step in steps] == pytest.approx((np.arange(6) + 0.5) / 6)


IMAGEJ = {"imagej": True, "resolution": (2, 4)}
STACKS = {
    "imagej": ((3, 2, 40, 48), IMAGEJ | {"metadata": {"axes": "TCYX", "unit": "um", "finterval": 0.5}}),
    "imagej-rgb": ((2, 40, 48, 3), IMAGEJ | {"metadata": {"axes": "ZYXS", "unit": "nm", "spacing": 3}}),
    "imagej-truncated": ((5, 40, 48), IMAGEJ | {"truncate": True, "metadata": {"axes": "TYX"}}),
    "imagej-lut": ((5, 40, 48), IMAGEJ | {"colormap": np.outer([0, 257, 0], range(256)).astype(np.uint16)}),
    "ome": (
        (3, 2, 40, 48),
        {
            "ome": True,
            "compression": "zlib",
            "metadata": {
                "axes": "TCYX",
                "PhysicalSizeX": 0.5,
                "PhysicalSizeY": 0.25,
                "TimeIncrement": 20,
                "TimeIncrementUnit": "ms",
                "Channel": {"Name": ["DAPI", "GFP"]},
            },
        },
    ),
    "rgba": ((2, 40, 48, 4), {"resolution": (300, 300), "metadata": {"axes": "TYXS"}}),
    "plain": ((5, 40, 48), {"metadata": None, "resolution": (300, 300)}),
}


@pytest.mark.parametrize("kind", STACKS)
def test_a_stack_keeps_its_axes_and_calibration(kind):
    shape, options = STACKS[kind]
    tifffile.imwrite("a.tif", stack := create_noise(*shape), **options)
    api.deblur_stack("a.tif", "out")
    with tifffile.TiffFile("a.tif") as source:
        expected = source.series[0]
        for name, value in (
            ("restored", np.flip(stack, expected.axes.index("Y"))),
            ("depth", 2),
            ("layers", 7),
        ):
            with tifffile.TiffFile(f"out/{name}.tif") as output:
                (series,) = output.series
                assert series.axes == (expected.axes if name == "restored" else expected.axes.rstrip("S"))
                assert series.coord_scales == pytest.approx(expected.coord_scales)
                assert series.coord_units == expected.coord_units
                np.testing.assert_array_equal(series.asarray(), value)
                assert kind != "ome" or 'Name="GFP"' in output.ome_metadata
    with open("out/result.json") as file:
        indices = [tuple(frame["index"]) for frame in json.load(file)["frames"]]
    assert indices == list(np.ndindex(shape[: expected.axes.index("Y")]))


def test_every_series_and_channel_of_a_big_endian_file_is_processed():
    grey, channels = create_noise(40, 48, dtype=np.uint16) * 201, create_noise(44, 52, 2)
    with tifffile.TiffWriter("a.tif", byteorder=">") as writer:
        writer.write(grey)
        writer.write(channels, photometric="minisblack", planarconfig="contig")
    api.deblur_stack("a.tif", "out")
    np.testing.assert_array_equal(tifffile.imread("out/restored.tif", series=0), grey[::-1], strict=True)
    np.testing.assert_array_equal(
        tifffile.imread("out/restored.tif", series=1), channels[::-1].transpose(2, 0, 1)
    )


@pytest.mark.parametrize("compression", [None, "zlib"])
def test_memory_use_is_a_fraction_of_the_stack(deblur_calls, compression):
    stack = np.tile(create_noise(256, 256, dtype=np.float32), (120, 1, 1))
    tifffile.imwrite("small.tif", stack[:2], photometric="minisblack")
    api.deblur_stack("small.tif", "imports")
    tifffile.imwrite("a.tif", stack, compression=compression, compressionargs={"level": 1})
    tracemalloc.start()
    api.deblur_stack("a.tif", "out", progress=lambda _: deblur_calls.clear())
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < stack.nbytes / 4


@pytest.mark.parametrize("options", [{"imagej": True}, {"ome": True}, {}, {"metadata": None}], ids=str)
@pytest.mark.parametrize("compression", [None, "zlib"])
def test_a_truncated_stack_is_rejected(tmp_path, options, compression):
    tifffile.imwrite("a.tif", create_noise(6, 40, 48), compression=compression, **options)
    (tmp_path / "a.tif").write_bytes((tmp_path / "a.tif").read_bytes()[:7000])
    with pytest.raises(api.InputError, match="damaged or truncated"):
        api.deblur_stack("a.tif", "out")
