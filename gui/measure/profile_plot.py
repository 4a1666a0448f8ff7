"""The samples along a line."""

import html

import numpy as np

from tileloupe.gui.plot import Curves, curve_colour, plain_plot
from tileloupe.kernels.statistics.regions import RegionFigures
from tileloupe.tiles.display import Display
from tileloupe.tiles.metadata import PixelSize


class ProfilePlot:
    """The chart of the samples along a line."""

    def __init__(self) -> None:
        self.widget = plain_plot("value", "")
        self.curves = Curves(self.widget)

    def show(self, line: RegionFigures, pixel: PixelSize, display: Display) -> None:
        plot = self.widget.getPlotItem()
        self.curves.clear()
        assert line.profile
        distances = line.profile.shares * line.region.length(pixel)
        for channel in sorted(line.figures.keys() & set(display.channels)):
            samples, gaps = line.profile.values.channel(channel)
            self.curves.draw(
                channel,
                distances,
                np.where(gaps[0], np.nan, samples[0].astype(np.float64)),
                pen=curve_colour(display.colour_of(channel)),
                connect="finite",
                autoDownsample=True,
            )
        plot.setLabel("bottom", html.escape(f"along {line.region.name}, in {pixel.unit}"))
        plot.enableAutoRange()
