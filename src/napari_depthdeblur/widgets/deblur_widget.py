"""The Deblur dock: run, adjust, inspect and save. It opens and closes the Partition dock with itself."""

from magicgui.widgets import ComboBox
from napari import Viewer
from qtpy.QtWidgets import QSizePolicy

from . import deblur_actions, save_actions
from .controls import PRIMARY_STYLE, create_column, create_row
from .inspector import Inspector
from .layer_updater import list_result_requests
from .panel import Panel
from .partition_widget import PartitionWidget
from .session import Session
from .settings_form import SettingsForm
from .split_handle import SplitHandle
from .view_buttons import VIEW_TEXTS, ViewButtons, get_caption
from .window import get_canvas

# The first is the title that napari's Plugins menu gives the dock.
DEBLUR_TITLE, PARTITION_TITLE = "Deblur (Depth Deblur)", "Partition (Depth Deblur)"


class DeblurWidget(Panel):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer, list_result_requests, status_line_count=3)
        button, viewer = self.create_button, self.session.viewer
        self.deblur_button = button(
            "Deblur", "Find the shake and the depths, and restore this photo.", deblur_actions.deblur_current
        )
        self.deblur_button.native.setStyleSheet(PRIMARY_STYLE)
        self.deblur_all_button = button(
            "Deblur all", "Deblur every open photo, and every frame of a stack.", deblur_actions.deblur_all
        )
        self.stop_button = button(
            "Stop", "Stop now. Scribbles and finished results are kept.", Session.stop_job
        )
        self.save_image_button = button(
            "Save picture…", "Save the restored picture as PNG, TIFF or JPEG.", save_actions.save_image
        )
        self.save_depth_button = button(
            "Save depth…", "Save the depth as a 32-bit TIFF.", save_actions.save_depth
        )
        self.save_work_button = button(
            "Save work…",
            "Save the photo, scribbles, guides, settings and result in one file.",
            save_actions.save_work,
        )
        self.format_box = ComboBox(
            choices=[
                (f"as {name.split()[0]}", suffix) for name, suffix in save_actions.IMAGE_SUFFIXES.items()
            ],
            tooltip="The format of Export all. A stack is always exported as TIFF.",
        )
        self.export_button = button(
            "Export all…",
            "Write NAME-restored to a folder, for every deblurred photo and stack.",
            lambda session: save_actions.export_all(session, self.format_box.value),
        )
        self.settings_form, self.views = SettingsForm(self.session), ViewButtons(self)
        self.inspector = Inspector(self, self.settings_form.expert_form)
        self.split_handle = SplitHandle(get_canvas(viewer), self._on_split_dragged)
        self.extend(
            [
                create_row(self.deblur_button, self.deblur_all_button, self.stop_button, stretch=(3, 2, 1)),
                self.status.widget,
                self.settings_form.adjustment_form,
                self.views.widget,
                create_column(self.inspector),
                create_row(self.save_image_button, self.save_depth_button, self.save_work_button),
                create_row(self.export_button, self.format_box, stretch=(2, 1)),
            ]
        )
        self.native.layout().setStretch(4, 1)
        self.native.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        self.partition = PartitionWidget(viewer)
        viewer.window.add_dock_widget(
            self.partition, name=PARTITION_TITLE, area="right", add_vertical_stretch=False
        )
        for panel in (self, self.partition):
            panel.native_parent_changed.connect(self._on_parent_changed)
        self._camera_emitters = [viewer.scene.camera.events.zoom, viewer.scene.camera.events.center]
        self._camera_emitters.append(viewer.canvas.events.size)
        for emitter in self._camera_emitters:
            emitter.connect(self._on_camera_changed)
        self.attach()

    def refresh(self) -> None:
        super().refresh()
        state, is_idle = self.session.current, not self.session.runner.is_busy
        for button in (self.deblur_button, self.save_work_button):
            button.enabled = is_idle and state is not None
        for button in (self.save_image_button, self.save_depth_button):
            button.enabled = is_idle and state is not None and state.run is not None
        self.deblur_all_button.enabled = (
            is_idle and sum(state.frame_count for state in self.session.photos) > 1
        )
        self.export_button.enabled = is_idle and any(state.runs for state in self.session.photos)
        self.stop_button.enabled = not is_idle
        self.settings_form.refresh()
        self.views.refresh()
        self.inspector.refresh()
        self._refresh_split_handle()

    def refresh_status(self) -> None:
        session, state = self.session, self.session.current
        if (step := session.runner.step or self.updater.step) is not None:
            self.status.show_step(step)
        elif session.message or state is None:
            self.status.show_message(session.message, session.message_is_error)
        elif error := state.error or state.get_layer_error(*VIEW_TEXTS):
            self.status.show_message(error, is_error=True)
        else:
            self.status.show_message(get_caption(state))

    def detach(self) -> None:
        super().detach()
        self.session.runner.stop()
        for emitter in self._camera_emitters:
            emitter.disconnect(self._on_camera_changed)

    def _refresh_split_handle(self) -> None:
        state = self.session.current
        self.split_handle.setVisible(state is not None and state.view == "split")
        if state is not None:
            self.split_handle.set_fraction(state.split_fraction)

    def _on_split_dragged(self, fraction: float) -> None:
        self.session.state.split_fraction = fraction
        self._on_camera_changed()

    def _on_camera_changed(self) -> None:
        self._refresh_split_handle()
        self.views.refresh_zoom()
        self.updater.schedule_update()

    def _on_parent_changed(self, parent: object) -> None:
        if parent is not None and (dock := self.native.parentWidget()) is not None:
            # The Plugins menu toggles only this dock.
            dock.toggleViewAction().toggled.connect(self.partition.native.parentWidget().setVisible)
        elif parent is None and self in self.session.observers:
            self.session.stop_job()
            self.split_handle.deleteLater()
            for panel in (self, self.partition):
                panel.detach()
                if panel.native.parentWidget() is not None:
                    self.session.viewer.window.remove_dock_widget(panel.native)


def open_docks(viewer: Viewer) -> DeblurWidget:
    """Dock both widgets as the Plugins menu does, unless they are docked already."""
    if DEBLUR_TITLE not in viewer.window.dock_widgets:
        viewer.window.add_dock_widget(DeblurWidget(viewer), name=DEBLUR_TITLE, area="right")
    return viewer.window.dock_widgets[DEBLUR_TITLE]
