"""The chart of the image's histogram."""

from collections.abc import Iterator

import numpy as np
from PySide6.QtCore import QObject
from PySide6.QtGui import QColor

from tileloupe.gui.limits_plot import LimitsPlot
from tileloupe.gui.plot import curve_colour
from tileloupe.kernels.statistics.histogram import Histogram
from tileloupe.tiles.display import Display, Range
from tileloupe.tiles.pixels import Pixels

_BARS = 160
# A few hot pixels must not squeeze all the others into one bar.
_SHARE_OUT_OF_SIGHT = 0.0001


class HistogramPlot(LimitsPlot):
    """The histogram's chart: a curve for each channel, whose bars follow the zoom."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._shown: tuple[Histogram, Display] | None = None
        self._is_log = False
        self.widget.getPlotItem().sigXRangeChanged.connect(self._draw)

    def show(self, histogram: Histogram, display: Display, limits: Range, is_log: bool) -> None:
        self._shown, self._is_log = (histogram, display), is_log
        self.show_limits(limits, histogram.bulk(_SHARE_OUT_OF_SIGHT) or ())
        self._draw()

    def clear(self) -> None:
        self._shown = None
        self._draw()

    def rounded(self, limit: float) -> float:
        return round(limit) if self._shown and self._shown[0].is_of_integers else limit

    def _draw(self) -> None:
        self.limits.setVisible(bool(self._shown))
        self.show_bars(self._bars(*self._shown) if self._shown else ())

    def _bars(
        self, histogram: Histogram, display: Display
    ) -> Iterator[tuple[int, Pixels, Pixels, QColor]]:
        low, high = self.widget.getPlotItem().viewRange()[0]
        for channel in histogram.counts.keys() & set(display.channels):
            edges, counts = histogram.bars(channel, low, high, _BARS)
            if counts.size:
                heights = np.log10(1 + counts) if self._is_log else counts
                yield channel, edges, heights, curve_colour(display.colour_of(channel))
