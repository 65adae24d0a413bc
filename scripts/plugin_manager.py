"""For check_install: type a package into napari's plugin manager, and press Install."""

import sys
from unittest.mock import patch

import napari
from napari_plugin_manager.qt_plugin_dialog import QtPluginDialog
from qtpy.QtCore import QEventLoop

viewer, loop, exit_codes = napari.Viewer(), QEventLoop(), []
# Without the hub's plugin list, the check needs only a package index.
with patch.object(QtPluginDialog, "_fetch_available_plugins"):
    dialog = QtPluginDialog()
    dialog.installer.allFinished.connect(exit_codes.extend)
    dialog.installer.allFinished.connect(loop.quit)
    dialog.direct_entry_edit.setText(sys.argv[1])
    dialog.direct_entry_btn.click()
    loop.exec()
assert exit_codes == [0], dialog.stdout_text.toPlainText()
viewer.close()
