"""The main window's overlays, and the switches for them."""

from PySide6.QtCore import QObject

from tileloupe.gui.actions import switch
from tileloupe.gui.measure.calibration import Calibration
from tileloupe.gui.measure.readings import Readings
from tileloupe.gui.measure.region_editor import RegionEditor
from tileloupe.gui.overlays.colour_bar import ColourBar
from tileloupe.gui.overlays.overview_map import OverviewMap
from tileloupe.gui.overlays.pixel_grid import PixelGrid
from tileloupe.gui.overlays.preview_mark import PreviewMark
from tileloupe.gui.overlays.region_layer import RegionLayer
from tileloupe.gui.overlays.scale_bar import ScaleBar
from tileloupe.gui.view.canvas import Canvas


class Overlays(QObject):
    def __init__(
        self, canvas: Canvas, readings: Readings, regions: RegionEditor, calibration: Calibration
    ) -> None:
        super().__init__(canvas)
        self._canvas = canvas
        # From the bottom up.
        self.grid, self.regions = (
            PixelGrid(canvas, readings),
            RegionLayer(canvas, regions, calibration),
        )
        self.scale_bar, self.colour_bar = ScaleBar(canvas, calibration), ColourBar(canvas)
        self.map, self.preview_mark = OverviewMap(canvas), PreviewMark(canvas)
        self.switches = {}
        for name, overlay, text, keys, tip in (
            ("numbers", self.grid, "Pixel &numbers", "N", "A grid with the values, at high zoom"),
            ("map", self.map, "Overview &map", "O", "The whole image in small, while zoomed in"),
            ("scale", self.scale_bar, "&Scale bar", "U", "Shown where the pixel size is known"),
            ("colours", self.colour_bar, "&Colour bar", "K", "Shown with a colour map"),
        ):
            self.switches[name] = switch(self, text, keys, tip, overlay.set_wanted)
            self.switches[name].setChecked(True)

    def follow(self) -> None:
        for overlay in (self.grid, self.regions, self.scale_bar, self.colour_bar, self.map):
            overlay.follow()
        self.preview_mark.show_for(self._canvas.panes)
