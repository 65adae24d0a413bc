"""The Partition dock: open and choose photos, and mark their depths with scribbles."""

from functools import partial

from napari import Viewer
from napari.layers import Labels
from napari.utils.events import EventEmitter
from qtpy.QtWidgets import QSizePolicy

from . import deblur_actions, open_actions
from .brushes import BrushRow
from .controls import PRIMARY_STYLE, create_combo_box, create_row, set_checked, set_choice, set_style
from .layer_updater import list_scribble_requests
from .panel import Panel
from .reloading import ReaderCheck, reload_photo
from .session import Session, can_hold_scribbles

NO_PHOTO = "Open one or more shaken photos, or try the sample."
NO_SCRIBBLES = "Optional: click a colour and scribble on things at one distance. Or go straight to Deblur."
SCRIBBLING = "Give each distance its own colour. When the tint follows the outlines, press Deblur."


class PartitionWidget(Panel):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer, list_scribble_requests, status_line_count=2)
        button = self.create_button
        self.open_photos_button = button(
            "Open photos…",
            "Open photos, upright and at full bit depth, or saved work.",
            open_actions.open_photos,
        )
        self.open_directory_button = button(
            "Open folder…", "Open all photos in a folder.", open_actions.open_directory
        )
        self.sample_button = button(
            "Try the sample", "Open a shaken scene with its scribbles.", open_actions.open_sample
        )
        self.previous_button = button("◀", "Show the previous photo.", partial(_step_photo, -1))
        self.next_button = button("▶", "Show the next photo.", partial(_step_photo, 1))
        self.photo_box = create_combo_box(self._list_photos, "The photo or stack to work on.")
        self.scribbles_box = create_combo_box(self._list_labels, "The Labels layer that holds the scribbles.")
        self.suggest_button = button(
            "Suggest scribbles",
            "Find the depths from the blur, and add scribbles for them. Yours are kept.",
            deblur_actions.suggest_scribbles,
        )
        self.load_button = button(
            "Load scribbles…",
            "Add scribbles that were drawn in a paint program.",
            open_actions.load_scribbles,
        )
        self.mattes_button = button(
            "Mattes",
            "Show each colour's fraction of every pixel.",
            lambda session: session.show_view("mattes"),
        )
        self.reload_button = button("Reload", "Read the file again, upright and at full depth.", reload_photo)
        self.brushes, self.reader_check = BrushRow(self), ReaderCheck(self.session)
        self._emitters: list[EventEmitter] = []
        self.extend(
            [
                create_row(self.open_photos_button, self.open_directory_button, self.sample_button),
                create_row(
                    self.previous_button,
                    self.photo_box,
                    self.next_button,
                    self.scribbles_box,
                    stretch=(0, 3, 0, 2),
                ),
                self.brushes.widget,
                create_row(self.suggest_button, self.load_button, self.mattes_button),
                create_row(self.status.widget, self.reload_button, stretch=(1,)),
            ]
        )
        self.native.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.photo_box.changed.connect(self.session.select_photo)
        self.scribbles_box.changed.connect(self._set_scribbles)
        self.attach()

    def refresh(self) -> None:
        super().refresh()
        state, is_idle = self.session.current, not self.session.runner.is_busy
        scribbles = state.scribbles if state else None
        set_choice(self.photo_box, state)
        set_choice(self.scribbles_box, scribbles)
        set_style(self.open_photos_button.native, PRIMARY_STYLE if state is None else "")
        set_checked(self.mattes_button, state is not None and state.view == "mattes")
        for button in (
            self.open_photos_button,
            self.open_directory_button,
            self.sample_button,
            self.reload_button,
        ):
            button.enabled = is_idle
        self.photo_box.enabled = self.scribbles_box.enabled = state is not None
        self.previous_button.enabled = self.next_button.enabled = len(self.session.photos) > 1
        self.suggest_button.enabled = self.load_button.enabled = state is not None and is_idle
        self.mattes_button.enabled = scribbles is not None
        self.brushes.refresh(state)
        self._observe_scribbles(scribbles)

    def refresh_status(self) -> None:
        state = self.session.current
        warning = self.reader_check.get_warning(state) if state else ""
        self.reload_button.visible = bool(warning)
        if self.updater.step is not None:
            self.status.show_step(self.updater.step)
        elif state is None:
            self.status.show_message(NO_PHOTO)
        elif error := warning or state.get_layer_error("partition", "mattes"):
            self.status.show_message(error, is_error=True)
        else:
            self.status.show_message(NO_SCRIBBLES if state.scribbles is None else SCRIBBLING)

    def detach(self) -> None:
        super().detach()
        self._observe_scribbles(None)
        self.reader_check.runner.stop()

    def _observe_scribbles(self, layer: Labels | None) -> None:
        # Undo and redo emit no `paint`, only the `set_data` of the redraw.
        names = ("paint", "set_data", "mode", "selected_label", "colormap", "visible")
        emitters = [] if layer is None else [layer.events[name] for name in names]
        if emitters != self._emitters:
            for emitter in self._emitters:
                emitter.disconnect(self._on_scribbles_changed)
            for emitter in emitters:
                emitter.connect(self._on_scribbles_changed)
            self._emitters = emitters

    def _on_scribbles_changed(self) -> None:
        self.updater.schedule_update()
        self.brushes.refresh(self.session.current)

    def _list_photos(self) -> list[tuple[str, object]]:
        photos = self.session.photos
        position = " ({} of {})" if len(photos) > 1 else ""
        return [
            (state.photo.name + position.format(number, len(photos)), state)
            for number, state in enumerate(photos, 1)
        ] or [("No photo", None)]

    def _list_labels(self) -> list[tuple[str, object]]:
        state, layers = self.session.current, filter(can_hold_scribbles, self.session.viewer.layers)
        prefix = f"{state.photo.name} " if state else ""
        return [("No scribbles", None), *((layer.name.removeprefix(prefix), layer) for layer in layers)]

    def _set_scribbles(self, layer: Labels | None) -> None:
        state = self.session.state
        state.show_view("before")
        state.set_annotation("scribbles", layer)
        self.session.show_view("scribbles")


def _step_photo(offset: int, session: Session) -> None:
    photos = session.photos
    session.select_photo(photos[(photos.index(session.state) + offset) % len(photos)])
