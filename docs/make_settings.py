"""Write settings.md from the settings' own declarations: python docs/make_settings.py"""

from dataclasses import fields
from pathlib import Path

from napari_depthdeblur import Settings

INTRODUCTION = """\
# Settings

The widget, the command and the API share these. Start with the defaults. `strength` affects only the
final restoration, so it can be changed without estimating the motion again.

| in Python | option | in napari | default | range | |
|---|---|---|---|---|---|
"""
ROW = "| `{0}` | `--{1}` | {label} | {2:g} | {min:g} to {max:g} | {help} |\n"


def format_page():
    rows = (ROW.format(s.name, s.name.replace("_", "-"), s.default, **s.metadata) for s in fields(Settings))
    return INTRODUCTION + "".join(rows)


if __name__ == "__main__":
    Path(__file__).with_name("settings.md").write_text(format_page(), encoding="utf-8")
