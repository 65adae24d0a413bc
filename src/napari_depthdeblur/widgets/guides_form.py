"""Controls for the optional inputs of a run: a rectangle, a mask, a streak and a depth map."""

from functools import partial

from napari.layers import Image

from .controls import create_combo_box, create_form, create_row, set_checked, set_choice
from .open_actions import load_depth_prior
from .panel import Panel
from .session import Session

# For each role: the row's label, and the instruction.
GUIDE_TEXTS = {
    "rectangle": (
        "Estimate from",
        "Drag a rectangle over still, detailed things, then press Deblur. "
        "The blur found there is removed from the whole photo.",
    ),
    "mask": ("Restore only", "Paint over the part to restore, then press Deblur. The rest stays as it is."),
    "streak": (
        "Start from",
        "Zoom in on the streak of a small light. Drag along it from end to end, then press Deblur.",
    ),
}


class GuidesForm:
    def __init__(self, panel: Panel) -> None:
        self._session = panel.session
        self.draw_buttons, self.clear_buttons, rows = {}, {}, []
        for role, (label, instruction) in GUIDE_TEXTS.items():
            self.draw_buttons[role] = panel.create_button(
                f"Draw {role}", instruction, partial(_start_drawing, role)
            )
            self.clear_buttons[role] = panel.create_button(
                "Clear", f"Remove the {role}.", partial(_clear, role)
            )
            rows.append(
                create_row(self.draw_buttons[role], self.clear_buttons[role], stretch=(2, 1), label=label)
            )
        self.depth_prior_box = create_combo_box(
            self._list_images, "An Image layer with the scene's depth or disparity, at any size."
        )
        self.depth_prior_box.changed.connect(self._set_depth_prior)
        self.load_button = panel.create_button("Open…", "Open a depth or disparity map.", load_depth_prior)
        rows.append(create_row(self.depth_prior_box, self.load_button, stretch=(2, 1), label="Depth map"))
        self.widget = create_form(*rows)

    def refresh(self) -> None:
        state = self._session.current
        annotations = state.annotations if state else {}
        self.widget.enabled = state is not None
        for role, button in self.draw_buttons.items():
            set_checked(button, state is not None and state.view == role)
            self.clear_buttons[role].enabled = role in annotations
        set_choice(self.depth_prior_box, annotations.get("depth prior"))
        self.load_button.enabled = not self._session.runner.is_busy

    def _list_images(self) -> list[tuple[str, object]]:
        state = self._session.current
        own_layers = [state.photo, *state.outputs.layers] if state else []
        images = [layer for layer in self._session.viewer.layers if isinstance(layer, Image)]
        return [("None", None), *((layer.name, layer) for layer in images if layer not in own_layers)]

    def _set_depth_prior(self, layer: Image | None) -> None:
        self._session.state.set_annotation("depth prior", layer)
        self._session.notify_change()


def _start_drawing(role: str, session: Session) -> None:
    session.start_drawing(role)


def _clear(role: str, session: Session) -> None:
    state = session.state
    session.viewer.layers.remove(state.annotations[role])
    if state.view == role:
        session.show_view("restored" if state.run else "scribbles")
