"""For check_install: the installed plugin is in napari's menus, and deblurs its sample."""

import sys

import napari
import numpy as np
from qtpy.QtWidgets import QDockWidget

import napari_depthdeblur as api


def trigger_action(menu, *titles):
    for title in titles:
        menu.aboutToShow.emit()
        (action,) = (action for action in menu.actions() if action.text().replace("&", "").startswith(title))
        menu = action.menu()
    action.trigger()


assert api.__file__.startswith(sys.prefix), api.__file__
viewer = napari.Viewer()
trigger_action(viewer.window.file_menu, "Open Sample", "Shaken motorcycle")
trigger_action(viewer.window.plugins_menu, "Deblur (Depth Deblur)")
docks = viewer.window.plugins_menu.parent().findChildren(QDockWidget)
assert sum("Depth Deblur" in dock.windowTitle() for dock in docks) == 2

photo, scribbles = (layer.data for layer in viewer.layers[:2])
result = api.deblur(photo, scribbles)
assert result.estimate.blurred and not np.array_equal(result.restored, photo), result.verdict
api.write_photo("sample.png", photo)
api.write_photo("sample.scribbles.png", scribbles)
viewer.close()
