"""The stage bars and the sweep."""

from typing import Any

import numpy as np

from tileloupe.gui.plot import pg, plain_plot
from tileloupe.interop.lab.charts import STAGE_COLOURS, STRATEGY_COLOURS, stage_shares, stages_in
from tileloupe.interop.lab.results import Report, fixed_and_per_tile_ms, format_ms
from tileloupe.interop.timing.stages import TimedStage


def _key(colour: str) -> str:
    return f'<span style="color: {colour}">■</span>'


class StagePlot:
    """The chart with a bar for each strategy, split into the stages of its frame."""

    def __init__(self) -> None:
        self.widget = plain_plot("", "share of the frame, %")
        self.bars: dict[TimedStage, Any] = {}
        self.widget.getPlotItem().invertY()
        self.widget.getAxis("left").setTicks([[]])

    def show(self, report: Report) -> None:
        plot, results = self.widget.getPlotItem(), report.headline
        plot.clear()
        rows, left = np.arange(len(results)), np.zeros(len(results))
        for stage in stages_in(results) if results else ():
            widths = np.array([100 * stage_shares(result)[stage] for result in results])
            self.bars[stage] = pg.BarGraphItem(
                x0=left,
                y=rows,
                width=widths,
                height=0.75,
                brush=STAGE_COLOURS[stage],
                pen=pg.mkPen(None),
            )
            plot.addItem(self.bars[stage])
            left = left + widths
        for row, result in enumerate(results):
            beside = (
                s
                for s in (TimedStage.RENDER, TimedStage.DRAW, TimedStage.PRESENT)
                if s in result.stages_ms
            )
            notes = "".join(f", {stage} {format_ms(result.stages_ms[stage])}" for stage in beside)
            colour = plot.getAxis("left").textPen().color()
            label = pg.TextItem(
                f"{format_ms(result.summary.median_ms)} ms{notes}", colour, anchor=(0, 0.5)
            )
            label.setPos(100, row)
            plot.addItem(label)
        plot.getAxis("left").setTicks([[(row, r.strategy) for row, r in enumerate(results)]])
        plot.getAxis("bottom").setTicks([[(share, str(share)) for share in range(0, 101, 25)]])
        of_tiles = f" of {results[0].tiles} tiles" if results and not report.scene else ""
        legend = " &nbsp; ".join(f"{_key(STAGE_COLOURS[s])} {s}" for s in stages_in(results))
        plot.getAxis("bottom").setLabel(f"Share of a frame{of_tiles}, in %: {legend}")
        plot.setRange(xRange=(0, 165), yRange=(-0.6, len(results) - 0.4), padding=0)


class SweepPlot:
    """The chart of each strategy's frame time over the number of tiles."""

    def __init__(self) -> None:
        self.widget = plain_plot("ms", "tiles")
        plot = self.widget.getPlotItem()
        plot.setLogMode(x=True, y=True)
        self._legend = pg.LabelItem(color=plot.getAxis("left").textPen().color(), justify="left")
        plot.layout.addItem(self._legend, 2, 3, 2, 1)
        self.curves: dict[str, Any] = {}

    def show(self, report: Report) -> None:
        plot = self.widget.getPlotItem()
        plot.clear()
        self.curves, lines = {}, []
        for name, sweep in report.sweeps.items():
            points = [r.tiles for r in sweep], [r.summary.median_ms for r in sweep]
            colour = STRATEGY_COLOURS[name]
            self.curves[name] = plot.plot(
                *points,
                pen=pg.mkPen(colour, width=2),
                symbolSize=5,
                symbolPen=None,
                symbolBrush=colour,
            )
            fit = fixed_and_per_tile_ms(sweep)
            costs = (
                f": {format_ms(fit[0])} ms + {format_ms(fit[1] * 1000)} µs a tile" if fit else ""
            )
            lines.append(f"{_key(colour)} {name}{costs}")
        self._legend.setText("<br>".join(lines))
        counts = {result.tiles for result in report.measured}
        plot.getAxis("bottom").setTicks([[(np.log10(count), str(count)) for count in counts]])
        plot.enableAutoRange()
