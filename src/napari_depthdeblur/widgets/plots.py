"""Plots of an estimate: the trajectory, the depth posteriors and the convergence."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from magicgui.widgets import ComboBox
from napari import Viewer
from napari.utils.theme import get_theme

from ..model.estimate import Estimate
from ..model.trajectory import resample_trajectory
from .annotations import get_label_color
from .controls import ACCENT_COLOR, create_column

TRAJECTORY_SAMPLE_COUNT = 48


def plot_trajectory(plot: pg.PlotItem, estimate: Estimate, colormap: Any) -> None:
    """Plot the image centre's trajectory at each layer's depth, with dots at equal times."""
    poses = resample_trajectory(estimate.motion, TRAJECTORY_SAMPLE_COUNT)
    for layer in estimate.layers:
        x, y = (poses[:, :2] / layer.depth + poses[:, 2:4]).T
        _add_curve(plot, x, y, get_label_color(colormap, layer.label))
    plot.setLabels(bottom=f"x (px); roll spans {np.degrees(np.ptp(poses[:, 4])):.2f}°", left="y (px)")
    plot.setAspectLocked()
    plot.invertY()


def plot_posteriors(plot: pg.PlotItem, estimate: Estimate, colormap: Any) -> None:
    for layer in estimate.layers:
        _add_curve(plot, layer.levels, layer.posterior, get_label_color(colormap, layer.label))
    plot.setLabels(bottom="1 / depth (right is nearer)", left="probability")


def plot_convergence(plot: pg.PlotItem, estimate: Estimate, colormap: Any) -> None:
    _add_curve(plot, np.arange(1, len(estimate.convergence) + 1), 100 * estimate.convergence, ACCENT_COLOR)
    plot.setLabels(bottom="iteration", left="change (%)")


PLOTS = {
    "Camera trajectory at each depth": plot_trajectory,
    "Probability of each depth": plot_posteriors,
    "Convergence of the blur": plot_convergence,
}


class EstimatePlots:
    def __init__(self, viewer: Viewer) -> None:
        self._viewer = viewer
        self._arguments: tuple[Estimate, Any] | None = None
        self.plot_box = ComboBox(choices=list(PLOTS))
        self.plot_widget = pg.PlotWidget(background=None, enableMenu=False)
        for side in ("left", "bottom"):
            self.plot_widget.getAxis(side).enableAutoSIPrefix(False)  # Or 0.3 would be labelled 300.
        self.widget = create_column(self.plot_box, self.plot_widget)
        self.plot_box.changed.connect(self._redraw)
        viewer.events.theme.connect(self._redraw)

    def set_estimate(self, estimate: Estimate | None, colormap: Any = None) -> None:
        self._arguments = None if estimate is None else (estimate, colormap)
        self._redraw()

    def _redraw(self) -> None:
        plot, color = self.plot_widget.getPlotItem(), get_theme(self._viewer.theme).text.as_hex()
        plot.clear()
        plot.setAspectLocked(False)
        plot.invertY(False)
        if self._arguments is not None:
            PLOTS[self.plot_box.value](plot, *self._arguments)
        for axis in map(plot.getAxis, ("left", "bottom")):
            axis.setPen(color)
            axis.setTextPen(color)
        plot.enableAutoRange()


def _add_curve(plot: pg.PlotItem, x: np.ndarray, y: np.ndarray, color: str) -> None:
    pen = pg.mkPen(color, width=1.5)
    plot.plot(x, y, pen=pen, symbol="o", symbolSize=3.5, symbolPen=None, symbolBrush=color, antialias=True)
