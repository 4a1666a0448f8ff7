"""A chart of bars with two limits to drag."""

from collections.abc import Iterable

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QColor

from tileloupe.gui.plot import Curves, pg, plain_plot
from tileloupe.tiles.display import Range
from tileloupe.tiles.pixels import Pixels

_LIMIT_COLOUR = "#e8a317"


class LimitsPlot(QObject):
    """A chart of bars with two limits to drag."""

    dragged = Signal(float, float, object)
    """Carries the limits, and an object that is the same throughout one drag."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.widget = plain_plot("", "")
        self.widget.setToolTip("Drag the limits. The wheel zooms.")
        self.widget.setAccessibleName("Histogram")
        self.curves = Curves(self.widget)
        self._is_showing = False
        self._gesture: object = None
        plot = self.widget.getPlotItem()
        plot.hideAxis("left")
        plot.setMouseEnabled(x=True, y=False)
        plot.disableAutoRange()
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

    @property
    def is_dragged(self) -> bool:
        return self._gesture is not None

    def show_limits(self, limits: Range, also_in_sight: Iterable[float]) -> None:
        if self.is_dragged:  # The axis must hold still under the hand.
            return
        self._is_showing = True
        self.limits.setRegion(limits)
        self._is_showing = False
        ends = (*limits, *also_in_sight)
        self.widget.setXRange(min(ends), max(ends), padding=0.04)

    def show_bars(self, bars: Iterable[tuple[int, Pixels, Pixels, QColor]]) -> None:
        """Each set has its number, its edges, its heights and its colour."""
        self.curves.clear()
        tallest = 1e-9
        for number, edges, heights, line in bars:
            area = QColor(line.red(), line.green(), line.blue(), 60)
            self.curves.draw(
                number, edges, heights, stepMode="center", pen=line, fillBrush=area, fillLevel=0
            )
            tallest = max(tallest, float(heights.max()))
        self.widget.getPlotItem().setYRange(0, 1.05 * tallest, padding=0)

    def rounded(self, limit: float) -> float:
        return limit

    def _on_dragged(self) -> None:
        low, high = map(self.rounded, self.limits.getRegion())
        if not self._is_showing and low < high:
            self._gesture = self._gesture or object()
            self.dragged.emit(low, high, self._gesture)
