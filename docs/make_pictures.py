"""Draw the README's picture from the sample: python docs/make_pictures.py"""

from pathlib import Path

from napari_depthdeblur import deblur
from napari_depthdeblur.io.overview import DEPTH_CAPTION, compose_sheet, render_depth_panel, render_panel
from napari_depthdeblur.sample import shaken_motorcycle

photo, scribbles = shaken_motorcycle()
result, side = deblur(photo, scribbles), max(photo.shape)
panels = {
    "Before": render_panel(photo, side),
    "After": render_panel(result.restored, side),
    DEPTH_CAPTION: render_depth_panel(result.depth, side),
}
compose_sheet([list(panels.items())]).save(Path(__file__).parent / "images/hero.jpg", quality=90)
