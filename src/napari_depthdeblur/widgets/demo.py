"""Start napari on the sample, with both docks open."""

import napari

from .deblur_widget import open_docks
from .open_actions import open_sample


def run_demo() -> None:
    """Return when the window is closed."""
    open_sample(open_docks(napari.Viewer()).session)
    napari.run()
