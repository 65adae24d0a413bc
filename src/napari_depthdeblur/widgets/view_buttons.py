"""One button for each view of a result, and the caption that explains each view."""

from functools import partial

from .controls import create_column, create_row, set_checked
from .guides_form import GUIDE_TEXTS
from .layer_data import MIN_CONFIDENCE
from .panel import Panel
from .session import Session
from .state import PhotoState
from .transforms import get_magnification
from .window import COMPARE_KEY

# For each view: the button's text, and the caption.
VIEW_TEXTS = {
    "before": ("Before", f"The original photo. Press {COMPARE_KEY} to compare."),
    "restored": ("After", f"The restored picture. Press {COMPARE_KEY} to compare."),
    "split": ("Split", "Before is on the left, and after on the right. Drag the divider."),
    "replay": ("Replay", "The slider under the picture plays the exposure, forwards or backwards."),
    "depth": ("Depth", "Yellow is near, purple is far, and grey is unknown."),
    "confidence": ("Confidence", "How far to trust the depth: bright is certain, and black is unknown."),
    "segments": ("Segments", "The parts of the scene at different depths, in the colours of the table."),
    "blur": ("Blur", "The blur that the shake left at each position, all drawn to one scale."),
    "residual": ("Residual", "What the model leaves unexplained. Plain grey means a good fit."),
}


def get_caption(state: PhotoState) -> str:
    view, run = state.view, state.run
    if view in GUIDE_TEXTS:
        return GUIDE_TEXTS[view][1]
    if view == "mattes":
        return "The slider under the picture steps through the colours."
    if run is None:
        subject = "This frame is not deblurred yet" if state.frame else "Not deblurred yet"
        return f"{subject}. Results are added as new layers; the photo is never changed."
    if run.has_pending_corrections:
        return "Press Apply depths to see the change. Saving applies it too."
    result = run.load_result()
    if view == "depth" and all(
        layer.confidence < MIN_CONFIDENCE and not layer.pinned for layer in result.estimate.layers
    ):
        return "The depth is unknown: the blur does not tell near from far. Guides can add a depth map."
    if view in ("restored", "scribbles"):
        return f"{result.verdict} Press {COMPARE_KEY} to compare."
    return VIEW_TEXTS[view][1]


class ViewButtons:
    def __init__(self, panel: Panel) -> None:
        self._session = panel.session
        self.buttons = {
            view: panel.create_button(text, caption, partial(Session.show_view, view=view))
            for view, (text, caption) in VIEW_TEXTS.items()
        }
        self.zoom_button = panel.create_button(
            "100%", "Show one photo pixel per screen pixel. Click again to fit the photo.", _toggle_zoom
        )
        buttons = list(self.buttons.values())
        self.widget = create_column(
            create_row(*buttons[:3], self.zoom_button, buttons[3]), create_row(*buttons[4:])
        )

    def refresh(self) -> None:
        state = self._session.current
        for view, button in self.buttons.items():
            button.enabled = state is not None and (state.run is not None or view == "before")
            set_checked(button, state is not None and view == state.view)
        self.zoom_button.enabled = state is not None
        self.refresh_zoom()

    def refresh_zoom(self) -> None:
        state = self._session.current
        set_checked(self.zoom_button, state is not None and _is_actual_size(state))


def _is_actual_size(state: PhotoState) -> bool:
    return abs(get_magnification(state.photo, state.viewer) - 1) < 1e-3


def _toggle_zoom(session: Session) -> None:
    state, viewer = session.state, session.viewer
    if _is_actual_size(state):
        viewer.fit_to_view(layers=[state.photo])
    else:
        viewer.scene.camera.zoom /= get_magnification(state.photo, viewer)
