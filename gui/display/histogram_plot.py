"""A curve for each channel, and two limits to drag."""

import numpy as np
from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QColor

from tileloupe.gui.plot import Curves, curve_colour, pg, plain_plot
from tileloupe.kernels.statistics.histogram import Histogram
from tileloupe.tiles.display import Display, Range

_BARS = 160
# A few hot pixels must not squeeze all the others into one bar.
_SHARE_OUT_OF_SIGHT = 0.0001
_LIMIT_COLOUR = "#e8a317"


class HistogramPlot(QObject):
    """The histogram's chart: a curve for each channel, and two limits to drag."""

    dragged = Signal(float, float, object)
    """Carries the limits, and an object that is the same throughout one drag."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.widget = plain_plot("", "")
        self.widget.setToolTip("Drag the limits. The wheel zooms.")
        self.curves = Curves(self.widget)
        self._shown: tuple[Histogram, Display] | None = None
        self._is_log = self._is_showing = False
        self._gesture: object = None
        plot = self.widget.getPlotItem()
        plot.hideAxis("left")
        plot.setMouseEnabled(x=True, y=False)
        plot.disableAutoRange()
        plot.sigXRangeChanged.connect(self._draw)
        pens = {
            "pen": pg.mkPen(_LIMIT_COLOUR, width=2),
            "hoverPen": pg.mkPen(_LIMIT_COLOUR, width=4),
        }
        tint = QColor(128, 128, 128, 30)
        self.limits = pg.LinearRegionItem(brush=tint, hoverBrush=tint, swapMode="block", **pens)
        self.limits.sigRegionChanged.connect(self._on_dragged)
        self.limits.sigRegionChangeFinished.connect(lambda: setattr(self, "_gesture", None))
        self.limits.setZValue(1)
        plot.addItem(self.limits, ignoreBounds=True)

    def show(self, histogram: Histogram, display: Display, limits: Range, is_log: bool) -> None:
        self._shown, self._is_log = (histogram, display), is_log
        if self._gesture:  # The axis must hold still under the hand.
            self._draw()
            return
        self._is_showing = True
        self.limits.setRegion(limits)
        self._is_showing = False
        ends = (*limits, *(histogram.bulk(_SHARE_OUT_OF_SIGHT) or ()))
        self.widget.setXRange(min(ends), max(ends), padding=0.04)
        self._draw()

    def clear(self) -> None:
        self._shown = None
        self._draw()

    def _draw(self) -> None:
        self.curves.clear()
        self.limits.setVisible(bool(self._shown))
        if not self._shown:
            return
        (histogram, display), plot, tallest = self._shown, self.widget.getPlotItem(), 1e-9
        for channel in histogram.counts.keys() & set(display.channels):
            low, high = plot.viewRange()[0]
            edges, counts = histogram.bars(channel, low, high, _BARS)
            if not counts.size:
                continue
            heights = np.log10(1 + counts) if self._is_log else counts
            line = curve_colour(display.colour_of(channel))
            area = QColor(line.red(), line.green(), line.blue(), 60)
            self.curves.draw(
                channel, edges, heights, stepMode="center", pen=line, fillBrush=area, fillLevel=0
            )
            tallest = max(tallest, float(heights.max()))
        plot.setYRange(0, 1.05 * tallest, padding=0)

    def _on_dragged(self) -> None:
        low, high = self.limits.getRegion()
        if self._shown and self._shown[0].is_of_integers:
            low, high = round(low), round(high)
        if not self._is_showing and low < high:
            self._gesture = self._gesture or object()
            self.dragged.emit(low, high, self._gesture)
