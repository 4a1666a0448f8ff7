"""The chart of a profile."""

import html
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from tileloupe.gui.plot import Curves, curve_colour, plain_plot
from tileloupe.kernels.statistics.region_figures import RegionFigures
from tileloupe.kernels.statistics.regions import ONE_PIXEL
from tileloupe.kernels.statistics.stack_profile import StackProfile
from tileloupe.tiles.display import Display
from tileloupe.tiles.metadata import PixelSize


class ProfilePlot:
    """The chart of the samples along a line, or of a region's means along an axis of a stack."""

    def __init__(self) -> None:
        self.widget = plain_plot("value", "")
        self.curves = Curves(self.widget)

    def show_line(
        self, line: RegionFigures, file_pixel: PixelSize | None, display: Display
    ) -> None:
        assert line.profile
        values = {}
        for channel in line.figures:
            samples, gaps = line.profile.values.channel(channel)
            values[channel] = np.where(gaps[0], np.nan, samples[0].astype(np.float64))
        self._draw(line.profile.distances(line.region, file_pixel), values, display)
        self._label("value", f"along {line.region.name}, in {(file_pixel or ONE_PIXEL).unit}")

    def show_stack(self, profile: StackProfile, display: Display) -> None:
        self._draw(profile.places, profile.means, display)
        unit = profile.spacing.unit if profile.spacing else "frames"
        self._label("mean", f"{profile.region.name} along {profile.axis_name}, in {unit}")

    def clear(self) -> None:
        self.curves.clear()
        self._label("mean", "")

    def _draw(
        self,
        places: NDArray[np.float64],
        values: Mapping[int, NDArray[np.float64]],
        display: Display,
    ) -> None:
        self.curves.clear()
        for channel in sorted(values.keys() & set(display.channels)):
            pen = curve_colour(display.colour_of(channel))
            self.curves.draw(
                channel, places, values[channel], pen=pen, connect="finite", autoDownsample=True
            )
        self.widget.getPlotItem().enableAutoRange()

    def _label(self, left: str, bottom: str) -> None:
        self.widget.getPlotItem().setLabel("left", left)
        self.widget.getPlotItem().setLabel("bottom", html.escape(bottom))
