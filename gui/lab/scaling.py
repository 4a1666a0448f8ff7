"""The lab's chart of frame time over the number of tiles."""

import math
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QShowEvent
from PySide6.QtWidgets import QHBoxLayout, QTreeWidget, QTreeWidgetItem, QVBoxLayout

from tileloupe.gui.dock import LateChart
from tileloupe.gui.lab.parts import Card, Remark
from tileloupe.gui.lab.reports import HeldReport, LabReports
from tileloupe.gui.plot import pg, plain_plot, text_colour
from tileloupe.gui.theme import TICK_BOX_STYLE
from tileloupe.interop.lab.charts import STRATEGY_COLOURS, sentence_of
from tileloupe.interop.lab.questions import answers
from tileloupe.interop.lab.results import fixed_and_per_tile_ms, format_ms
from tileloupe.interop.lab.verdict import ranking

_UNKNOWN_COLOUR = "#888888"
_LABELS_IN_HEIGHT, _LABEL_ROOM = 24, 0.24
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_TICKED, _UNTICKED = Qt.CheckState.Checked, Qt.CheckState.Unchecked


class SweepPlot:
    """A line for each strategy, on two log axes, with its name at its end."""

    def __init__(self) -> None:
        self.widget = plain_plot("ms a frame", "tiles")
        self.widget.setAccessibleName("Frame time over the number of tiles")
        self.widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.widget.getPlotItem().setLogMode(x=True, y=True)
        self.curves: dict[tuple[int, str], Any] = {}
        """By the report's number and the strategy."""

    def show(self, shown: list[HeldReport], names: set[str]) -> None:
        plot = self.widget.getPlotItem()
        plot.clear()
        self.curves, ends, counts, decades = {}, [], set[int](), list[float]()
        for number, held in enumerate(shown):
            for name, sweep in held.report.sweeps.items():
                if name not in names:
                    continue
                tiles, times_ms = [r.tiles for r in sweep], [r.summary.median_ms for r in sweep]
                colour = STRATEGY_COLOURS.get(name, _UNKNOWN_COLOUR)
                style = Qt.PenStyle.DashLine if number else Qt.PenStyle.SolidLine
                self.curves[number, name] = plot.plot(
                    tiles,
                    times_ms,
                    pen=pg.mkPen(colour, width=2.5, style=style),
                    antialias=True,
                    symbolSize=7,
                    symbolPen=None,
                    symbolBrush=colour,
                )
                counts.update(tiles)
                decades += map(math.log10, times_ms)
                ends.append((decades[-1], tiles[-1], f"{name}, {format_ms(times_ms[-1])} ms"))
        plot.getAxis("bottom").setTicks([[(math.log10(count), str(count)) for count in counts]])
        if not ends:
            return
        low, top = min(decades), -math.inf
        gap = max(max(decades) - low, 1) / _LABELS_IN_HEIGHT
        for decade, count, text in sorted(ends):
            top = max(decade, top + gap)
            label = pg.TextItem(f" {text}", text_colour(), anchor=(0, 0.5))
            label.setPos(math.log10(count), top)
            plot.addItem(label)
        left, right = math.log10(min(counts)), math.log10(max(counts))
        across = left, right + _LABEL_ROOM * max(right - left, 1)
        plot.setRange(xRange=across, yRange=(low - gap, max(top, *decades) + gap), padding=0.02)


class ScalingView(Card):
    """The sweep's chart, and a list that says which strategies it draws and what each costs."""

    def __init__(self, reports: LabReports) -> None:
        super().__init__()
        self._reports, self.plot = reports, LateChart(SweepPlot)
        self._choices: dict[str, bool] = {}
        self.list = QTreeWidget()
        self.list.setRootIsDecorated(False)
        self.list.setFrameShape(QTreeWidget.Shape.NoFrame)
        self.list.setAccessibleName("Strategies to draw")
        self.list.setHeaderLabels(["strategy", "fixed ms", "µs a tile"])
        self.list.setStyleSheet(TICK_BOX_STYLE)
        self.list.header().setSectionResizeMode(self.list.header().ResizeMode.ResizeToContents)
        self.list.header().setStretchLastSection(False)
        self.list.itemChanged.connect(self._on_ticked)
        self.list.currentItemChanged.connect(self._show_note)
        self._note = Remark()
        beside, layout = QVBoxLayout(), QHBoxLayout(self)
        beside.addWidget(self.list, 1)
        beside.addWidget(self._note)
        layout.addWidget(self.plot, 1)
        layout.addLayout(beside)

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def refresh(self) -> None:
        if not self.isVisible():
            return
        shown = self._reports.shown
        sweeps = [held.report.sweeps for held in shown]
        featured = {name for h in shown for a in answers(h.report) for name in a.pair or ()}
        featured |= {best.strategy for held in shown for best in ranking(held.report)[:1]}
        self.list.clear()
        names = dict.fromkeys(name for each in sweeps for name in each)
        for name in sorted(names):
            fits = [fixed_and_per_tile_ms(each.get(name, ())) for each in sweeps]
            costs = [
                " | ".join(format_ms(fit[part] * scale) if fit else "\u2013" for fit in fits)
                for part, scale in enumerate((1, 1000))
            ]
            row = QTreeWidgetItem([name, *costs])
            colour = QColor(STRATEGY_COLOURS.get(name, _UNKNOWN_COLOUR))
            row.setData(0, Qt.ItemDataRole.DecorationRole, colour)
            row.setToolTip(0, sentence_of(name, ""))
            is_ticked = self._choices.get(name, name in featured or not featured)
            row.setCheckState(0, _TICKED if is_ticked else _UNTICKED)
            for column in (1, 2):
                row.setTextAlignment(column, _RIGHT)
            self.list.addTopLevelItem(row)
        header = self.list.header()
        widths = (max(self.list.sizeHintForColumn(c), header.sectionSizeHint(c)) for c in range(3))
        self.list.setFixedWidth(sum(widths) + 24)
        self._note.setFixedWidth(self.list.width())
        self._show_note(None)
        self._draw()

    def _show_note(self, row: QTreeWidgetItem | None) -> None:
        shown = self._reports.shown
        lines = [f"{row.text(0)}: {sentence_of(row.text(0), '')}."] if row else []
        if len(shown) > 1:
            lines.append(f"Solid: {shown[0].name}. Dashed: {shown[1].name}.")
        if all(len({r.tiles for r in held.report.measured}) < 2 for held in shown):
            lines.append("A line needs several tile counts. Race a range of them.")
        self._note.setText("\n".join(lines) or "Tick a strategy to draw its line.")

    def _on_ticked(self, row: QTreeWidgetItem) -> None:
        self._choices[row.text(0)] = row.checkState(0) is _TICKED
        self._draw()

    def _draw(self) -> None:
        rows = map(self.list.topLevelItem, range(self.list.topLevelItemCount()))
        names = {row.text(0) for row in rows if row and row.checkState(0) is _TICKED}
        self.plot.chart.show(self._reports.shown, names)
