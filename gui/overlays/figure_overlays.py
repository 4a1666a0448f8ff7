"""What lies over the picture in a figure."""

from PySide6.QtCore import QObject, QPoint, Qt
from PySide6.QtGui import QImage, QPainter, QRegion
from PySide6.QtWidgets import QWidget

from tileloupe.gui.overlays.colour_bar import ColourBar
from tileloupe.gui.overlays.pixel_grid import PixelGrid
from tileloupe.gui.overlays.preview_mark import PreviewMark
from tileloupe.gui.overlays.region_overlay import RegionOverlay
from tileloupe.gui.overlays.scale_bar import ScaleBar
from tileloupe.gui.overlays.versus_overlay import VersusOverlay
from tileloupe.gui.view.figure_canvas import FigureCanvas
from tileloupe.gui.view.still import Still


class FigureOverlays(QObject):
    """The overlays of a figure's canvas: the window's own, less the aids to navigation."""

    def __init__(self, canvas: FigureCanvas, still: Still) -> None:
        super().__init__(canvas)
        self._canvas, self._still = canvas, still
        # From the bottom one up.
        PixelGrid(canvas).set_wanted("numbers" in still.overlays)
        RegionOverlay(canvas)
        ScaleBar(canvas).set_wanted("scale" in still.overlays)
        ColourBar(canvas).set_wanted("colours" in still.overlays)
        self._preview_mark, self._versus = PreviewMark(canvas), VersusOverlay(canvas)

    def paint_on(self, image: QImage, preview: str) -> None:
        """The canvas must be looking at the whole figure. `preview` is a warning to write on it."""
        canvas, still = self._canvas, self._still
        self._preview_mark.say(preview)
        if still.second:
            self._versus.show_sides(
                still.labels, canvas.store.session.arrangement, still.is_flicked
            )
            self._versus.divider.setEnabled(False)  # It then has no grip.
        children = Qt.FindChildOption.FindDirectChildrenOnly
        with QPainter(image) as painter:
            painter.scale(canvas.devicePixelRatioF(), canvas.devicePixelRatioF())
            for widget in canvas.findChildren(QWidget, options=children):
                if not widget.isHidden():
                    painter.save()
                    painter.translate(widget.pos())
                    widget.render(painter, QPoint(), QRegion(), QWidget.RenderFlag.DrawChildren)
                    painter.restore()
