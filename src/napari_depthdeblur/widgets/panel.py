"""The base class of both docks."""

from collections.abc import Callable, Iterator

from magicgui.widgets import Container, PushButton
from napari import Viewer

from ..errors import InputError
from .controls import StatusBox
from .layer_updater import LayerUpdater, Request
from .session import Session, get_session


class Panel(Container):
    """Observes the viewer's session, and keeps the layers of `list_requests` up to date."""

    def __init__(
        self, viewer: Viewer, list_requests: Callable[[Session], Iterator[Request]], status_line_count: int
    ) -> None:
        super().__init__(labels=False)
        self.margins = (8, 0, 8, 2)
        self.native.layout().setSpacing(4)
        self.native.setMinimumWidth(380)
        self.session = get_session(viewer)
        self.updater = LayerUpdater(self.session, list_requests)
        self.status = StatusBox(status_line_count)
        self.native.destroyed.connect(self.detach)

    def create_button(self, text: str, tooltip: str, action: Callable[[Session], object]) -> PushButton:
        def on_click() -> None:
            self.native.setFocus()  # Commits a typed number before the action reads it.
            try:
                action(self.session)
            except InputError as error:
                self.session.set_message(str(error), is_error=True)
            self.session.notify_change()

        button = PushButton(text=text, tooltip=tooltip)
        button.clicked.connect(on_click)
        return button

    def attach(self) -> None:
        self.session.observers.append(self)
        self.refresh()

    def detach(self) -> None:
        if self in self.session.observers:
            self.session.observers.remove(self)
        self.updater.stop()

    def refresh(self) -> None:
        """Make the controls match the session."""
        self.updater.schedule_update()
        self.refresh_status()

    def refresh_status(self) -> None:
        raise NotImplementedError

    def reset_choices(self, *_: object) -> None:
        """napari calls this when its layers are added, removed, reordered or renamed."""
        if self in self.session.observers:
            self.refresh()
