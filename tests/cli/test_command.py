"""The command on one photo."""

import json
import os
import sys
from dataclasses import asdict, fields, replace
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

import napari_depthdeblur as api
from napari_depthdeblur import Settings, read_photo
from napari_depthdeblur.cli import main


def read_result_json(directory="out"):
    return json.loads(Path(directory, "result.json").read_text())


def compute_mean_error(image, other):
    return np.abs(np.asarray(image, float) - other).mean()


def test_the_command_and_the_api_agree(run_command, work_path):
    work = api.load_work(work_path)
    api.write_photo("a.png", work.photo)
    api.write_photo("s.png", work.scribbles)
    assert run_command("a.png", "--scribbles", "s.png", "--out", "out", "--strength", 2).exit_status == 0
    result = api.deblur("a.png", "s.png", Settings(strength=2))
    assert compute_mean_error(result.restored, work.photo.image) > 2
    assert sorted(os.listdir("out")) == ["depth.tif", "layers.png", "restored.png", "result.json"]
    np.testing.assert_array_equal(read_photo("out/restored.png").image, result.restored, strict=True)
    np.testing.assert_array_equal(tifffile.imread("out/depth.tif"), result.depth, strict=True)
    np.testing.assert_array_equal(np.asarray(Image.open("out/layers.png")), result.layers, strict=True)
    assert read_photo("out/restored.png").focal_length == 28
    document = read_result_json()
    assert document["settings"] == asdict(result.settings)
    assert document["motion"]["shift"] == result.motion.shift.tolist()
    assert [(layer["label"], layer["depth"], layer["confidence"]) for layer in document["layers"]] == [
        (layer.label, layer.depth, layer.confidence) for layer in result.estimate.layers
    ]


def test_every_setting_reaches_the_core(run_command, create_photo, deblur_calls):
    create_photo("a.png")
    values = {s.name: s.type((s.metadata["min"] + s.metadata["max"]) / 2) for s in fields(Settings)}
    run_command("a.png", "--out", "out", *(f"--{name.replace('_', '-')}={v}" for name, v in values.items()))
    assert deblur_calls[0].settings == Settings(**values)


def test_the_demo_names_the_missing_qt_extra(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "qtpy", None)
    assert main(["demo"]) == 1 and "'qt' extra" in capsys.readouterr().err


def test_float_input_is_also_saved_as_tiff(run_command, create_photo, deblur_calls):
    api.write_photo("a.tif", image := create_photo("a.png") / np.float32(255))
    assert run_command("a.tif", "--out", "out").exit_status == 0
    np.testing.assert_array_equal(tifffile.imread("out/restored.tif"), image[::-1], strict=True)
    np.testing.assert_allclose(read_photo("out/restored.png").image / 65535, image[::-1], atol=1e-5)


@pytest.mark.parametrize(("suffix", "expected_format"), [("jpg", "JPEG"), ("png", "PNG"), ("tif", "TIFF")])
def test_the_format_option(run_command, create_photo, deblur_calls, suffix, expected_format):
    image = create_photo("a.png")
    run_command("a.png", "--out", "out", "--format", suffix)
    assert sorted(os.listdir("out")) == ["depth.tif", "layers.png", f"restored.{suffix}", "result.json"]
    with Image.open(f"out/restored.{suffix}") as restored:
        assert restored.format == expected_format and compute_mean_error(restored, image[::-1]) < 5


def test_the_overview_shows_before_and_after_and_is_never_stale(run_command, deblur_calls):
    api.write_photo("a.png", np.repeat([[0], [200]], 20, 0).repeat(40, 1).astype(np.uint8))
    run_command("a.png", "--out", "out")
    run_command("a.png", "--out", "out", "--overview")
    overview = read_photo("out/overview.png").image
    assert overview[np.ix_([200, 700], [400, 1200], [0])].squeeze().tolist() == [[0, 200], [200, 0]]
    assert overview[1200, 400].tolist() == pytest.approx([33, 145, 140], abs=2)  # Viridis at 1 / depth = 0.5.
    run_command("a.png", "--out", "out", "--strength", 2)
    assert not Path("out/overview.png").exists()


def test_a_depth_prior_reaches_the_core_and_the_stamp(run_command, create_photo, deblur_calls):
    create_photo("a.png")
    for depth in (np.eye(4), np.eye(5), np.eye(5)):
        np.save("d.npy", depth)
        run_command("a.png", "--out", "out", "--depth-prior", "d.npy", "--save-work")
    run_command("out/work.depthdeblur", "--out", "other", "--iterations", 2)
    run_command("out/work.depthdeblur", "--out", "other", "--no-depth-prior")
    np.testing.assert_equal(
        [call.depth_prior for call in deblur_calls], [np.eye(4), np.eye(5), np.eye(5), None]
    )


def test_a_stack_is_written_as_a_stack(run_command, create_photo, create_scribbles, deblur_calls):
    stack = np.stack([create_photo("a.png", seed) for seed in range(5)])
    tifffile.imwrite("a.tif", stack, imagej=True, metadata={"axes": "TYXS"})
    create_scribbles("a.scribbles.png")
    assert "5 frames" in run_command("a.tif", "--out", "out", "--overview", "--contact-sheet").stdout
    np.testing.assert_array_equal(tifffile.imread("out/restored.tif"), stack[:, ::-1])
    assert [call.scribbles.max() for call in deblur_calls] == [200] * 5
    assert "Up to date" in run_command("a.tif", "--out", "out").stdout
    assert "--save-work" in run_command("a.tif", "--out", "out", "--save-work").errors[0]


def test_saved_corrections_survive_new_restoration_settings(run_command, work_path):
    work, settings = api.load_work(work_path), Settings(strength=2, noise_reduction=0.5)
    estimate = api.pin_depths(work.result.estimate, {1: 1.0, 2: 4.0, 3: 4.0})
    api.save_work("a.depthdeblur", replace(work, result=replace(work.result, estimate=estimate)))
    run_command("a.depthdeblur", "--out", "out", "--strength", 2, "--noise-reduction", 0.5, "--save-work")
    assert [layer["depth"] for layer in read_result_json()["layers"]] == pytest.approx([1, 4, 4])
    restored = read_photo("out/restored.png").image
    np.testing.assert_array_equal(restored, api.restore_again(work.photo, estimate, settings).restored)
    assert (
        compute_mean_error(restored, api.restore_again(work.photo, work.result.estimate, settings).restored)
        > 1
    )
    run_command("out/work.depthdeblur", "--out", "repeated")
    assert read_result_json("repeated")["files"].items() <= read_result_json()["files"].items()


def test_a_new_estimate_keeps_the_saved_settings_region_and_mask(run_command, work_path, deblur_calls):
    work = api.load_work(work_path)
    estimate = replace(work.result.estimate, region=(0, 0, 90, 90), mask=work.scribbles > 0)
    api.save_work("a.depthdeblur", replace(work, result=replace(work.result, estimate=estimate)))
    run_command("a.depthdeblur", "--out", "out", "--iterations", 3)
    (call,) = deblur_calls
    assert call.settings == replace(work.settings, iterations=3) and call.region == estimate.region
    np.testing.assert_equal((call.scribbles, call.mask), (work.scribbles, estimate.mask))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("missing.jpg --out out", "missing.jpg: Cannot read it: No such file"),
        ("*.heic --out out", "*.heic: Cannot read it"),
        ("truncated.png --out out", "truncated.png: The image is damaged or truncated"),
        ("truncated.depthdeblur --out out", "saved work is damaged"),
        ("tiny.png --out new", "tiny.png: The image is too small"),
        ("nan.tif --out new", "NaN"),
        ("a.png --scribbles tiny.png --out out", "tiny.png: The scribbles are 8 x 8 pixels"),
        ("a.png --scribbles missing.png --out out", "missing.png: Cannot read it"),
        ("a.png tiny.png --scribbles a.png --out out", "--scribbles is for one photo"),
        ("a.png tiny.png --depth-prior a.png --out out", "--depth-prior is for one photo"),
        ("a.png --depth-prior a.png --out out", "in colour"),
        ("a.png --strength 99 --out out", "strength must be"),
        ("a.png --strength nan --out out", "strength must be"),
        ("a.png --iterations many --out out", "--iterations"),
        ("a.png --format gif --out out", "--format"),
        ("a.png --jobs 0 --out out", "--jobs"),
        ("a.png", "--out"),
        ("a.png --out a.png", "not a directory"),
        ("out/restored.png --out out --force", "never overwritten"),
        ("a.png --scribbles out/layers.png --out out --force", "never overwritten"),
        ("out --out elsewhere", "No photos"),
    ],
)
def test_invalid_input_prints_one_line_and_changes_nothing(
    run_command, create_photo, read_all_files, work_path, arguments, message
):
    work = api.load_work(work_path)
    api.write_photo("a.png", work.photo)
    api.write_result("out", work.photo, work.result)
    Path("truncated.png").write_bytes(Path("a.png").read_bytes()[:2000])
    Path("truncated.depthdeblur").write_bytes(work_path.read_bytes()[:2000])
    api.write_photo("tiny.png", np.zeros((8, 8), np.uint8))
    api.write_photo("nan.tif", np.full((40, 40), np.nan))
    files_before = read_all_files()
    output = run_command(*arguments.split())
    assert output.exit_status != 0 and len(output.errors) == 1 and message in output.errors[0]
    assert read_all_files() == files_before
