"""The command on directories and on several photos."""

import errno
import itertools
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from napari_depthdeblur import load_work, read_photo, write_photo

pytestmark = pytest.mark.usefixtures("deblur_calls")


def list_results(directory="out"):
    return sorted(
        path.parent.relative_to(directory).as_posix() for path in Path(directory).rglob("result.json")
    )


def test_a_directory_is_mirrored_and_scribbles_are_found(
    run_command, create_photo, create_scribbles, deblur_calls
):
    for name in ("in/a.png", "in/trip/a.JPG", "in/trip/é [red] 2.0.tif", "in/.hidden.png"):
        create_photo(name)
    create_scribbles("in/trip/a.scribbles.png")
    Path("in/notes.txt").touch()
    output = run_command("in", "--out", "out")
    assert output.exit_status == 0 and "é [red] 2.0.tif" in output.stdout
    assert list_results() == ["a", "trip/a", "trip/é [red] 2.0"]
    assert [call.scribbles is not None for call in deblur_calls] == [False, True, False]


def test_colliding_names_get_separate_outputs(run_command, create_photo):
    names = ["x/a.png", "x/a.jpg", "y/a.png"]
    for name in names:
        create_photo(name)
    assert run_command(*names, "x/../y/a.png", "--out", "out").exit_status == 0
    assert list_results() == ["x/a.jpg", "x/a.png", "y/a"]
    assert run_command(*names, "--out", "flat", "--flat", "--format", "jpg").exit_status == 0
    expected = [".depthdeblur-results", "x-a.jpg-restored.jpg", "x-a.png-restored.jpg", "y-a-restored.jpg"]
    assert sorted(os.listdir("flat")) == expected


def test_flat_output_holds_each_photos_result(run_command, create_photo):
    images = {name: create_photo(f"in/{name}.png", seed) for seed, name in enumerate("ab")}
    run_command("in", "--out", "out", "--flat")
    for name, image in images.items():
        assert np.array_equal(read_photo(f"out/{name}-restored.png"), image[::-1])


def test_wildcards_are_expanded_without_a_shell(run_command, create_photo):
    for name in ("a.jpg", "b.jpg", "c.png"):
        create_photo(f"trip [2020]/{name}")
    assert run_command("trip [2020]/*.jpg", "--out", "out").exit_status == 0
    assert list_results() == ["a", "b"]


def test_symlinked_directories_are_followed_once(run_command, create_photo):
    for name in ("in/z/a.png", "elsewhere/b.png"):
        create_photo(name)
    for link, target in (("in/linked", "elsewhere"), ("in/alias", "in/z"), ("elsewhere/cycle", "elsewhere")):
        Path(link).symlink_to(Path(target).absolute())
    assert run_command("in", "--out", "out").exit_status == 0
    assert list_results() == ["linked/b", "z/a"]


@pytest.mark.parametrize("arguments", [". --out out", ". --out . --flat", "*.*g --out . --flat"])
def test_outputs_are_not_treated_as_inputs(run_command, create_photo, arguments):
    create_photo("a.png")
    create_photo("hand-restored.png", seed=1)
    for expected in ("2 done, 0 skipped, 0 failed", "0 done, 2 skipped, 0 failed"):
        assert expected in run_command(*arguments.split(), "--overview", "--contact-sheet").stdout


def test_a_result_never_replaces_another_input(run_command, create_photo):
    create_photo("in/a.png")
    other = create_photo("in/a/restored.png", seed=1)
    assert "never overwritten" in run_command("in", "--out", "in", "--force").errors[0]
    assert np.array_equal(read_photo("in/a/restored.png"), other)


def test_the_contact_sheet_shows_new_and_skipped_results(run_command):
    Path("in").mkdir()
    for name, value in (("a", 100), ("b", 200)):
        write_photo(f"in/{name}.png", np.repeat([[0], [value]], 20, 0).repeat(40, 1).astype(np.uint8))
        assert run_command("in", "--out", "out", "--contact-sheet").exit_status == 0
    samples = read_photo("out/contact-sheet.jpg")[np.ix_([100, 400, 600, 900], [250, 750], [0])].squeeze()
    np.testing.assert_allclose(samples, [[0, 100], [100, 0], [0, 200], [200, 0]], atol=3)
    Path("out/contact-sheet.jpg").write_text("annotated")
    assert "was modified" in run_command("in", "--out", "out", "--contact-sheet").errors[0]


def test_workers_restore_as_one_process_does_and_continue_after_a_failure(run_command, work_path):
    names = ["a.depthdeblur", "b\n\x1b[2J.jpg", "c.depthdeblur"]
    for name in names:
        shutil.copy(work_path, name)
    for worker_count in (1, 2):
        output = run_command(*names, "--out", worker_count, "--jobs", worker_count)
        assert output.exit_status == 1 and "2 done, 0 skipped, 1 failed" in output.stdout
        assert len(output.errors) == 1 and r"b\n\x1b[2J.jpg" in output.errors[0]
    assert Path("1/c/result.json").read_text() == Path("2/c/result.json").read_text()
    change = read_photo("2/c/restored.png").astype(float) - load_work(work_path).photo.image
    assert np.abs(change).mean() > 2


def test_a_full_disk_ends_the_batch_and_keeps_earlier_results(
    run_command, create_photo, read_all_files, monkeypatch
):
    def fail_after_two_files(_):
        if next(sync_counter) >= 2:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    create_photo("in/a.png")
    create_photo("in/b.png")
    run_command("in", "--out", "out")
    create_photo("in/a.png", seed=1)
    files_before, sync_counter = read_all_files(), itertools.count()
    monkeypatch.setattr(os, "fsync", fail_after_two_files)
    output = run_command("in", "--out", "out", "--force")
    assert output.exit_status == 1 and len(output.errors) == 1 and "No space left" in output.errors[0]
    assert read_all_files() == files_before


def test_a_read_only_directory_is_rejected_before_any_work(run_command, create_photo, monkeypatch):
    create_photo("in/a.png")
    create_photo("in/b.png")
    monkeypatch.setattr(os, "access", lambda *_: False)  # Permission bits do not restrict root.
    output = run_command("in", "--out", "out")
    assert output.exit_status == 1 and output.stdout == ""
    assert output.errors == ["depthdeblur: out: Cannot write there: the directory is read-only."]
