"""The main window's overlays, and the switches for them."""

from PySide6.QtCore import QObject

from tileloupe.gui.actions import switch
from tileloupe.gui.overlays.colour_bar import ColourBar
from tileloupe.gui.overlays.overview_map import OverviewMap
from tileloupe.gui.overlays.pixel_grid import PixelGrid
from tileloupe.gui.overlays.preview_mark import PreviewMark
from tileloupe.gui.overlays.region_overlay import RegionOverlay
from tileloupe.gui.overlays.scale_bar import ScaleBar
from tileloupe.gui.view.canvas import Canvas


class OverlayStack(QObject):
    """The overlays of the main window's canvas, made from the bottom one up."""

    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        self.grid, self.regions = PixelGrid(canvas), RegionOverlay(canvas)
        self.scale_bar, self.colour_bar = ScaleBar(canvas), ColourBar(canvas)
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

    @property
    def switched_on(self) -> frozenset[str]:
        return frozenset(name for name, each in self.switches.items() if each.isChecked())
