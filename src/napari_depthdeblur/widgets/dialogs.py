"""File dialogs and confirmations."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from napari.utils.history import get_open_history, update_open_history
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFileDialog, QMessageBox, QWidget

MAX_LISTED_NAMES = 8


def format_names(names: Sequence[str]) -> str:
    omitted_count = len(names) - MAX_LISTED_NAMES
    return ", ".join(names[:MAX_LISTED_NAMES]) + (f" and {omitted_count} more" if omitted_count > 0 else "")


def confirm(parent: QWidget, message: str, action: str) -> bool:
    box = QMessageBox(QMessageBox.Icon.Warning, "Depth Deblur", message, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    accept_button = box.addButton(action, QMessageBox.ButtonRole.DestructiveRole)
    box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))
    box.exec()
    box.deleteLater()
    return box.clickedButton() is accept_button


def ask_open_paths(
    parent: QWidget, title: str, suffixes: Iterable[str], multiple: bool = False
) -> list[Path]:
    patterns = " ".join(f"*{suffix} *{suffix.upper()}" for suffix in suffixes)
    dialog = QFileDialog(parent, title, get_open_history()[0], f"Images ({patterns});;All files (*)")
    dialog.setOption(QFileDialog.Option.HideNameFilterDetails)
    dialog.setFileMode(QFileDialog.FileMode.ExistingFiles if multiple else QFileDialog.FileMode.ExistingFile)
    return _run_dialog(dialog)


def ask_directory(parent: QWidget, title: str) -> Path | None:
    dialog = QFileDialog(parent, title, get_open_history()[0])
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    return next(iter(_run_dialog(dialog)), None)


def ask_save_path(parent: QWidget, title: str, stem: str, suffixes: dict[str, str]) -> Path | None:
    """`suffixes` maps name filters to extensions. The dialog appends one, so it can ask before replacing."""
    dialog = QFileDialog(parent, title, get_open_history()[0], ";;".join(suffixes))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(next(iter(suffixes.values())))
    dialog.filterSelected.connect(lambda name_filter: dialog.setDefaultSuffix(suffixes[name_filter]))
    dialog.selectFile(stem.replace(".", " "))  # A dot would count as the extension.
    return next(iter(_run_dialog(dialog)), None)


def _run_dialog(dialog: QFileDialog) -> list[Path]:
    paths = dialog.selectedFiles() if dialog.exec() else []
    dialog.deleteLater()
    if paths:
        update_open_history(paths[0])
    return list(map(Path, paths))
