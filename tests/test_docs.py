"""The manual's code runs, and its tables match the product."""

import re
import runpy
import shlex
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest

import napari_depthdeblur as api
from napari_depthdeblur.cli import main
from napari_depthdeblur.sample import shaken_motorcycle
from napari_depthdeblur.version import VERSION

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def read_page(page):
    return (ROOT / page).read_text(encoding="utf-8")


def extract_code(page, language):
    return "\n".join(re.findall(rf"^```{language}\n(.*?)^```", read_page(page), re.MULTILINE | re.DOTALL))


def extract_commands(page):
    return re.findall(r"^depthdeblur (run .*)", extract_code(page, "sh"), re.MULTILINE)


@pytest.fixture(scope="module")
def small_photo():
    """Too small for automatic layers, which keeps the runs without scribbles quick."""
    return shaken_motorcycle()[0][120:214, 200:456]


@pytest.fixture
def example_directory(tmp_path, monkeypatch, small_photo):
    """The files that the examples name."""
    monkeypatch.chdir(tmp_path)
    strokes = np.zeros(small_photo.shape[:2], np.uint8)
    strokes[6:10, 10:120], strokes[84:88, 60:220] = 1, 2
    Path("photos").mkdir()
    for name, image in {
        "photo.jpg": small_photo,
        "photos/a.jpg": small_photo,
        "strokes.png": strokes,
    }.items():
        api.write_photo(name, image)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if extract_code(page, "python")], ids=lambda page: page.name
)
def test_python_examples_run(page, example_directory, capsys):
    Path("photos/0.jpg").write_text("An invalid photo must not stop a batch.")
    Path("example.py").write_text(extract_code(page, "python"), encoding="utf-8")
    runpy.run_path(str(Path("example.py").absolute()), run_name="__main__")
    assert capsys.readouterr().out or "print" not in extract_code(page, "python")
    if "write_result" in extract_code(page, "python"):
        assert list(Path().rglob("restored.png"))


@pytest.mark.parametrize(
    "page", [page for page in PAGES if extract_commands(page)], ids=lambda page: page.name
)
def test_commands_run(page, example_directory):
    for command in extract_commands(page):
        assert main(shlex.split(command, comments=True)) == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_link_targets_exist(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", read_page(page))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_settings_page_is_current():
    page = runpy.run_path(str(ROOT / "docs/make_settings.py"))["format_page"]()
    assert read_page("docs/settings.md") == page, "Run python docs/make_settings.py"


def test_every_public_name_is_documented():
    assert [name for name in api.__all__ if not re.search(rf"`{name}\b", read_page("docs/api.md"))] == []


def test_every_option_is_documented(capsys):
    with pytest.raises(SystemExit):
        main(["run", "--help"])
    options = set(re.findall(r"--[a-z-]+", capsys.readouterr().out)) - {"--help"}
    manual = read_page("docs/command.md") + read_page("docs/settings.md")
    assert len(options) > len(fields(api.Settings)) and all(f"`{option}" in manual for option in options)


def test_the_version_is_the_same_everywhere():
    assert f"\nversion: {VERSION}\n" in read_page("CITATION.cff") and f"## {VERSION}\n" in read_page(
        "CHANGELOG.md"
    )
