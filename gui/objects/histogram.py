"""The histogram of one column of the objects' table, whose limits choose the objects."""

import math
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QComboBox, QLineEdit, QVBoxLayout, QWidget

from tileloupe.gui.dock import LateChart
from tileloupe.gui.limits_plot import LimitsPlot
from tileloupe.gui.pipeline.count import Count
from tileloupe.gui.plot import text_colour
from tileloupe.gui.session.store import SessionStore
from tileloupe.gui.task import LatestTask
from tileloupe.gui.text import plain_label, side_by_side
from tileloupe.kernels.chain.parameters.numbers import read_number
from tileloupe.kernels.objects.options import ObjectOptions
from tileloupe.kernels.objects.sums import Floats
from tileloupe.tiles.cancelling import Token

_MOST_BARS, _DRAGGED_DIGITS = 60, 3
# A few giants must not squeeze all the others into one bar.
_SHARE_OUT_OF_SIGHT = 0.002
_OPEN = -math.inf, math.inf
# A label is given after the limits have chosen, and a flag has no range.
_NOT_OFFERED = "label", "too_large"


class Bars(NamedTuple):
    """The numbers of objects between each two edges."""

    column: str
    edges: Floats
    counts: Floats


class ObjectHistogram(QWidget):
    """A choice of column, its histogram, and its two limits to drag or type."""

    refused = Signal(str)

    def __init__(self, store: SessionStore) -> None:
        super().__init__()
        self._store, self._task = store, LatestTask(self)
        self._count: Count | None = None
        self.bars: Bars | None = None
        self._before_drag = _OPEN, _OPEN, _OPEN
        """The histogram's ends, where the two lines lay, and the limits that they stood for."""
        self.column, self.fields = QComboBox(), (QLineEdit(), QLineEdit())
        self.column.addItem("area")
        self.column.setToolTip("The column that the histogram shows. Each may have limits.")
        self.column.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.column.currentIndexChanged.connect(self._follow)
        self.column.setAccessibleName("The column in the histogram")
        for field, word in zip(self.fields, ("least", "greatest"), strict=True):
            field.setPlaceholderText(word)
            field.setAccessibleName(f"The {word} value")
            field.setToolTip(f"The {word} value that counts. Leave it empty for no limit.")
            field.editingFinished.connect(self._take_typed)
        self.plot = LateChart(self._new_plot)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        low, high = self.fields
        column.addLayout(side_by_side(self.column, low, plain_label("to"), high))
        column.addWidget(self.plot, 1)
        self._task.answered.connect(self._take_bars)
        self._task.failed.connect(lambda: self._take_bars(None))
        store.watch(attrgetter("object_options"), self._follow)

    def _new_plot(self) -> LimitsPlot:
        plot = LimitsPlot(self)
        plot.dragged.connect(self._take_dragged)
        return plot

    @property
    def _limits(self) -> tuple[float, float]:
        return self._store.session.object_options.limits_of(self.column.currentText())

    def show_count(self, count: Count | None) -> None:
        self._count = count
        self._follow()

    def _follow(self) -> None:
        count, options = self._count, self._store.session.object_options
        self._offer_columns(options)
        for field, end in zip(self.fields, self._limits, strict=True):
            if not (field.hasFocus() and field.isModified()):  # A count may end amid typing.
                field.setText(f"{end:.9g}" if math.isfinite(end) else "")
        if not count:
            self._task.cancel()
            self._take_bars(None)
            return
        name = self.column.currentText()
        others = options.with_limits(name, *_OPEN)
        key = count.selection.findings, count.selection.pixel, others, name
        self._task.ask(key, partial(_bars_of, count, others, name))
        self.redraw()

    def _offer_columns(self, options: ObjectOptions) -> None:
        """Also one that has limits and is gone from the table, so that they can be removed."""
        box = self.column
        offered = [box.itemText(at) for at in range(box.count())]
        names = self._count.selection.columns if self._count else offered
        names = [*names, *(each.column for each in options.limits)]
        names = [name for name in dict.fromkeys(names) if name not in _NOT_OFFERED]
        if names != offered:
            with QSignalBlocker(box):
                chosen = box.currentText()
                box.clear()
                box.addItems(names)
                box.setCurrentIndex(max(box.findText(chosen), 0))

    def _take_bars(self, bars: Bars | None) -> None:
        self.bars = bars
        self.redraw()

    def redraw(self) -> None:
        if not self.isVisible():
            return
        plot, bars = self.plot.chart, self.bars
        if not (bars and bars.column == self.column.currentText()):
            plot.show_bars(())
            plot.limits.setVisible(plot.is_dragged)
            return
        ends = bars.edges[[0, -1]].tolist()
        low, high = (
            own if math.isfinite(own) else end for own, end in zip(self._limits, ends, strict=True)
        )
        plot.limits.show()
        plot.show_limits((min(low, high), high), ends)
        plot.show_bars([(0, bars.edges, bars.counts, text_colour())])
        if not plot.is_dragged:
            self._before_drag = (ends[0], ends[1]), plot.limits.getRegion(), self._limits

    def _take_dragged(self, low: float, high: float, gesture: object) -> None:
        """A limit that is dragged off the histogram's end is no limit."""
        (first, last), lines, limits = self._before_drag
        digits = _DRAGGED_DIGITS - math.ceil(math.log10(last - first))
        if low != lines[0]:
            limits = round(low, digits) if low > first else -math.inf, limits[1]
        if high != lines[1]:
            limits = limits[0], round(high, digits) if high < last else math.inf
        if limits[0] <= limits[1]:
            self._limit(*limits, gesture)

    def _take_typed(self) -> None:
        if not any(field.isModified() for field in self.fields):
            return
        texts = [field.text().strip() for field in self.fields]
        for field in self.fields:
            field.setModified(False)
        low, high = (
            read_number(text) if text else end for text, end in zip(texts, _OPEN, strict=True)
        )
        if low is None or high is None or low > high:
            self.refused.emit("limits are two numbers, the lesser first; leave one empty for none")
        else:
            self._limit(low, high)
        self._follow()

    def _limit(self, low: float, high: float, gesture: object = None) -> None:
        session, name = self._store.session, self.column.currentText()
        options = session.object_options.with_limits(name, low, high)
        self._store.edit(f"the limits of {name}", replace(session, object_options=options), gesture)


def _bars_of(count: Count, options: ObjectOptions, column: str, _token: Token) -> Bars | None:
    selection = count.selection_with(options)
    values = selection.column(column) if column in selection.columns else np.zeros(0)
    if not len(values := values[np.isfinite(values)]):
        return None
    low = np.quantile(values, _SHARE_OUT_OF_SIGHT, method="lower")
    high = np.quantile(values, 1 - _SHARE_OUT_OF_SIGHT, method="higher")
    bars = min(max(2 * math.isqrt(len(values)), 10), _MOST_BARS)
    if values.dtype.kind == "f":
        spread = max(high - low, abs(high) * 1e-6) or 1
        edges = np.linspace(low - spread / 1000, low + spread * 1.001, bars + 1)
    else:  # Each bar holds as many whole numbers.
        step = math.ceil((high - low + 1) / bars)
        edges = np.arange(low, high + step + 1, step) - 0.5
    return Bars(column, edges, np.histogram(values, edges)[0].astype(float))
