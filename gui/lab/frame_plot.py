"""Frame times over frame number, on a log axis."""

from collections.abc import Sequence

import numpy as np
import pyqtgraph as pg
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QApplication

from tileloupe.gui.lab.frame_log import FrameLog
from tileloupe.interop.lab.charts import STRATEGY_COLOURS


def _plain_ticks(values: Sequence[float], _scale: float, _spacing: float) -> list[str]:
    """Label 1, 2 and 5 of each decade as plain numbers."""
    labels = [np.format_float_positional(10.0**v, 1, fractional=False, trim="-") for v in values]
    return [label if label.strip("0.") in ("1", "2", "5") else "" for label in labels]


def plain_plot(left_label: str, bottom_label: str) -> pg.PlotWidget:
    """In the theme's colours, and deaf to the mouse."""
    palette = QApplication.palette()
    widget = pg.PlotWidget(background=palette.color(QPalette.ColorRole.Base))
    widget.setMinimumSize(200, 110)
    plot = widget.getPlotItem()
    plot.showGrid(y=bool(left_label), alpha=0.15)
    plot.setMenuEnabled(False)
    plot.setMouseEnabled(False, False)
    plot.hideButtons()
    for side, label in (("left", left_label), ("bottom", bottom_label)):
        axis = plot.getAxis(side)
        axis.enableAutoSIPrefix(False)
        axis.setTextPen(palette.color(QPalette.ColorRole.Text))
        axis.setLabel(label)
    plot.getAxis("left").logTickStrings = _plain_ticks
    return widget


class FramePlot:
    def __init__(self) -> None:
        self.widget = plain_plot("ms", "frame")
        plot = self.widget.getPlotItem()
        plot.setLogMode(y=True)
        self.curves = {
            name: plot.plot(
                pen=colour, symbol="o", symbolSize=4, symbolPen=None, symbolBrush=colour
            )
            for name, colour in STRATEGY_COLOURS.items()
        }

    def show(self, log: FrameLog) -> None:
        numbers = np.arange(log.total - len(log.recent), log.total) + 1
        times_ms = np.array([frame.elapsed_ms for frame in log.recent])
        for name, curve in self.curves.items():
            own = np.array([frame.strategy == name for frame in log.recent], bool)
            curve.setData(numbers[own], times_ms[own])
        if log.recent:
            # Whole decades hold the axis still while the figures jitter.
            low, high = np.floor(np.log10(times_ms.min())), np.ceil(np.log10(times_ms.max()))
            self.widget.setYRange(low, max(high, low + 1), padding=0.04)
            self.widget.setXRange(numbers[0], max(numbers[-1], numbers[0] + 20), padding=0.01)
