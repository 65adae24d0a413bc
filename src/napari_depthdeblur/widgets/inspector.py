"""The Deblur dock's tabs: the depth table, the guides, the plots and the expert settings."""

from functools import partial

from magicgui.widgets import Container
from qtpy.QtCore import QSize, Qt
from qtpy.QtWidgets import QFrame, QScrollArea, QTabWidget

from . import tasks
from .controls import create_column, create_row
from .deblur_actions import correct_current
from .depth_table import DepthTable
from .guides_form import GuidesForm
from .panel import Panel
from .plots import EstimatePlots
from .run import Run


class Inspector(QTabWidget):
    def __init__(self, panel: Panel, expert_form: Container) -> None:
        super().__init__()
        self._session = panel.session
        self._run: Run | None = None
        self.table = DepthTable(panel.session.notify_change)
        self.guides, self.plots = GuidesForm(panel), EstimatePlots(panel.session.viewer)
        self.apply_button = panel.create_button(
            "Apply depths",
            "Restore with the typed depths and distances, without estimating again.",
            partial(correct_current, task=tasks.apply_corrections),
        )
        self.undo_button = panel.create_button(
            "Undo corrections",
            "Return to the estimated depths.",
            partial(correct_current, task=tasks.undo_corrections),
        )
        self._depth_page = create_column(self.table, create_row(self.apply_button, self.undo_button))
        self.addTab(self._depth_page.native, "Depths")
        self.addTab(_create_scroll_area(self.guides.widget), "Guides")
        self.addTab(self.plots.widget.native, "Plots")
        self.addTab(_create_scroll_area(expert_form), "Expert")
        self.setMinimumHeight(130)

    def sizeHint(self) -> QSize:
        """Request little height: the tabs take whatever the dock has left."""
        return self.minimumSize()

    def refresh(self) -> None:
        state, is_idle = self._session.current, not self._session.runner.is_busy
        run = state.run if state else None
        if run is not self._run:
            self._run, colormap = run, state and state.label_colormap
            self.table.set_run(run, colormap)
            self.plots.set_estimate(run.load_result().estimate if run else None, colormap)
        is_pending = run is not None and run.has_pending_corrections
        is_corrected = run is not None and run.original_estimate is not None
        self.table.setEnabled(is_idle)
        self.apply_button.enabled = is_idle and is_pending
        self.undo_button.enabled = is_idle and (is_pending or is_corrected)
        self.guides.refresh()
        guide_count = len(state.annotations.keys() - {"scribbles"}) if state else 0
        self.setTabText(1, f"Guides ({guide_count})" if guide_count else "Guides")


def _create_scroll_area(form: Container) -> QScrollArea:
    form.margins = (4, 4, 4, 4)
    form.native.layout().addStretch()
    area = QScrollArea()
    area.setWidgetResizable(True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setWidget(form.native)
    return area
