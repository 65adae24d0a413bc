"""A row of brushes, one colour for each depth, with an eraser and undo."""

from functools import partial

from .annotations import BRUSH_COUNT, create_label_colormap, get_label_color, select_brush
from .controls import create_row, set_checked, set_style
from .panel import Panel
from .session import Session
from .state import PhotoState


class BrushRow:
    def __init__(self, panel: Panel) -> None:
        self.color_buttons = {
            label: panel.create_button(
                str(label), f"Scribble in colour {label}, or press the key {label}.", partial(_select, label)
            )
            for label in range(1, BRUSH_COUNT + 1)
        }
        self.erase_button = panel.create_button(
            "Erase", "Erase scribbles.", lambda session: session.start_drawing("scribbles", "erase")
        )
        self.undo_button = panel.create_button(
            "Undo", "Undo the last stroke.", lambda session: session.start_drawing("scribbles").undo()
        )
        self.widget = create_row(*self.color_buttons.values(), self.erase_button, self.undo_button)
        self._default_colormap = create_label_colormap()

    def refresh(self, state: PhotoState | None) -> None:
        layer = state.scribbles if state else None
        mode = layer.mode if layer is not None and layer.visible else ""
        set_checked(self.erase_button, mode == "erase")
        self.erase_button.enabled = self.undo_button.enabled = layer is not None
        for label, button in self.color_buttons.items():
            color = get_label_color(self._default_colormap if layer is None else layer.colormap, label)
            style = f"border-bottom: 5px solid {color}; padding: 0; min-width: 18px; min-height: 18px;"
            if layer is not None and (mode, layer.selected_label) == ("paint", label):
                style += f"background: {color}; color: black; font-weight: bold;"
            set_style(button.native, f"QPushButton {{ {style} }}")
            button.enabled = state is not None


def _select(label: int, session: Session) -> None:
    select_brush(session.start_drawing("scribbles"), label)
