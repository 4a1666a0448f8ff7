"""Frame times over frame number, on a log axis."""

import numpy as np

from tileloupe.gui.lab.frame_log import FrameLog
from tileloupe.gui.plot import plain_plot
from tileloupe.interop.lab.charts import STRATEGY_COLOURS


class FramePlot:
    """The chart of frame times over frame number, on a log axis."""

    def __init__(self) -> None:
        self.widget = plain_plot("ms", "frame")
        self.widget.setAccessibleName("Frame times")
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
