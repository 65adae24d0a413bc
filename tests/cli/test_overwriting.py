"""Without --force, only unmodified files written from the same photo are replaced."""

import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import napari_depthdeblur as api
from napari_depthdeblur.io import manifest
from napari_depthdeblur.version import compute_algorithm_digest

pytestmark = pytest.mark.usefixtures("deblur_calls")


@pytest.fixture
def assert_rejected(run_command, read_all_files, deblur_calls):
    """Assert that the command fails before deblurring and changes nothing, and that --force succeeds."""

    def check(expected_error, *arguments):
        files_before, call_count = read_all_files(), len(deblur_calls)
        output = run_command(*arguments)
        assert output.exit_status == 1 and expected_error in output.errors[0].replace("\\", "/")
        assert read_all_files() == files_before and len(deblur_calls) == call_count
        assert run_command(*arguments, "--force").exit_status == 0 and read_all_files() != files_before

    return check


@pytest.mark.parametrize("name", ["restored.png", "depth.tif", "overview.png", "work.depthdeblur"])
@pytest.mark.parametrize("strength", [1, 2])
def test_a_modified_output_is_kept(run_command, create_photo, assert_rejected, name, strength):
    create_photo("a.png")
    arguments = "a.png", "--out", "out", "--overview", "--save-work"
    run_command(*arguments)
    Path("out", name).write_text("retouched")
    assert_rejected(f"out/{name}: It was modified", *arguments, "--strength", strength)


@pytest.mark.parametrize("name", ["depth.tif", "result.json"])
def test_the_users_own_file_is_kept(create_photo, assert_rejected, name):
    create_photo("a.png")
    Path(name).write_text('{"files": ["mine"]}')
    assert_rejected(f"{name}: depthdeblur has no record", "a.png", "--out", ".")


@pytest.mark.parametrize("second_card", ["card1", "card2"])
@pytest.mark.parametrize("options", [(), ("--flat",), ("--format", "jpg")], ids=str)
def test_another_photo_of_the_same_name_is_rejected(
    run_command, create_photo, assert_rejected, second_card, options
):
    create_photo("card1/IMG_1.jpg")
    run_command("card1", "--out", "out", *options)
    create_photo(f"{second_card}/IMG_1.jpg", seed=1)
    assert_rejected("result of another photo", second_card, "--out", "out", *options)


def test_a_rejected_photo_does_not_stop_the_batch(run_command, create_photo):
    for name in ("in/a.png", "in/b.png", "out/a/restored.png"):
        create_photo(name)
    assert "1 done, 0 skipped, 1 failed" in run_command("in", "--out", "out").stdout


def test_a_deleted_flat_result_frees_its_name(run_command, create_photo):
    for seed in range(2):
        create_photo("a.png", seed)
        assert run_command("a.png", "--out", "out", "--flat").exit_status == 0
        Path("out/a-restored.png").unlink()


def test_a_moved_photo_with_new_metadata_replaces_its_own_result(run_command, create_photo):
    api.write_photo("moved.tif", create_photo("a.png"))
    run_command("a.png", "--out", "out")
    assert "Flipped" in run_command("moved.tif", "--out", "out", "--strength", 2).stdout


def test_unmodified_work_is_replaced_after_a_run_without_it(run_command, create_photo):
    create_photo("a.png")
    for options in (["--save-work"], ["--strength", 2], ["--strength", 3], ["--save-work", "--strength", 3]):
        assert run_command("a.png", "--out", "out", *options).exit_status == 0
        assert Path("out/work.depthdeblur").exists()
    assert api.load_work("out/work.depthdeblur").settings.strength == 3


def test_another_format_is_added_beside_the_first(run_command, create_photo):
    create_photo("a.png")
    for suffix in ("png", "jpg", "png"):
        assert run_command("a.png", "--out", "out", "--flat", "--format", suffix).exit_status == 0
    assert sorted(path.name for path in Path("out").glob("a-*")) == ["a-restored.jpg", "a-restored.png"]


def test_force_removes_the_previous_photos_work(run_command, create_photo):
    for seed, options in enumerate((["--save-work"], ["--force"])):
        create_photo("a.png", seed)
        run_command("a.png", "--out", "out", *options)
    assert not Path("out/work.depthdeblur").exists()


def test_write_result_follows_the_same_rule(create_photo):
    first, second = create_photo("a.png"), create_photo("b.png", seed=1)
    for _ in range(2):
        api.write_result("out", first, api.deblur(first))
    with pytest.raises(api.InputError, match="another photo"):
        api.write_result("out", second, api.deblur(second))
    api.write_result("out", second, api.deblur(second), force=True)
    assert np.array_equal(api.read_photo("out/restored.png"), second[::-1])
    with pytest.raises(api.InputError, match="never overwritten"):
        api.write_result("out", api.read_photo("out/restored.png"), api.deblur(second), force=True)


@pytest.mark.parametrize("has_scribbles", [False, True])
def test_a_schema_1_result_is_recomputed_only_from_its_own_photo(
    run_command, create_photo, create_scribbles, assert_rejected, has_scribbles
):
    create_photo("a.png")
    create_photo("b.png", seed=1)
    if has_scribbles:
        create_scribbles("a.scribbles.png")
    run_command("a.png", "--out", "out")
    document = json.loads(Path("out/result.json").read_text())
    digests = [hashlib.sha256(path.read_bytes()).hexdigest() for path in sorted(Path().glob("a.*"))]
    stamp = hashlib.sha256(json.dumps(["0.1.0", {"strength": 1.0}, *digests]).encode()).hexdigest()
    legacy = {"version": "0.1.0", "settings": {"strength": 1.0}, "stamp": stamp, "files": document["files"]}
    Path("out/result.json").write_text(json.dumps(legacy))
    shutil.copytree("out", "copy")
    assert "Flipped" in run_command("a.png", "--out", "out").stdout
    assert_rejected("another photo", "b.png", "--out", "copy")


def test_a_rerun_skips_only_an_unchanged_result(run_command, create_photo, create_scribbles, monkeypatch):
    def is_skipped(*options):
        output = run_command("in", "--out", "out", *options)
        assert output.exit_status == 0
        return "Up to date" in output.stdout

    create_photo("in/a.png")
    assert not is_skipped()
    create_photo("in/a.png")
    assert is_skipped() and is_skipped("--strength", 1)
    for apply_change in (
        lambda: create_scribbles("in/a.scribbles.png"),
        lambda: create_scribbles("in/a.scribbles.png", labels=(1, 2)),
        lambda: Path("in/a.scribbles.png").unlink(),
        lambda: Path("out/a/depth.tif").unlink(),
        lambda: monkeypatch.setattr(manifest, "compute_algorithm_digest", lambda: "updated"),
    ):
        apply_change()
        assert not is_skipped() and is_skipped()
    assert not is_skipped("--force") and not is_skipped("--strength", 2)


@pytest.mark.parametrize(
    ("name", "affects_results"),
    [
        ("motion/fit.py", True),
        ("networks/prior.onnx", True),
        ("widgets/a.py", False),
        ("__pycache__/a.pyc", False),
    ],
)
def test_the_algorithm_digest_covers_code_and_weights(name, affects_results):
    digests = set()
    for version in ("old", "new"):
        Path(version, name).parent.mkdir(parents=True)
        Path(version, name).write_text(version)
        digests.add(compute_algorithm_digest(Path(version).absolute()))
    assert len(digests) == 1 + affects_results
