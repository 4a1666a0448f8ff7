"""Going to the pixel where two pictures differ most."""

from dataclasses import replace

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QPushButton

from tileloupe.gui.actions import command
from tileloupe.gui.overlays.overlay import MARGIN, TOP, Overlay
from tileloupe.gui.session.camera import View
from tileloupe.gui.session.comparison import Layout
from tileloupe.gui.view.canvas import Canvas
from tileloupe.kernels.statistics.similarity import Similarity

_LEAST_ZOOM, _RING_GAP = 16, 5
_STYLE = """
QPushButton { color: white; background: #202124; padding: 3px 8px; border-radius: 4px;
              border: 1px solid #868b94 }
QPushButton:hover, QPushButton:focus { background: #0b5394; border-color: white }
"""


class _PixelRing(Overlay):
    """A ring around one pixel of the picture."""

    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        self.pixel: tuple[int, int] | None = None
        self.watch()

    def lay_out(self) -> bool:
        if self.pixel:
            self.setGeometry(self.canvas.rect())
            self.update()
        return bool(self.pixel)

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.pixel:
            return
        x, y = self.pixel
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for area in self.each_area(painter):
                box = QRectF(*(self.canvas.on_screen(x + n, y + n, area) for n in (0, 1)))
                radius = 0.71 * box.width() + _RING_GAP
                for colour, width in (("black", 4), ("#ffd23f", 2)):
                    painter.setPen(QPen(QColor(colour), width))
                    painter.drawEllipse(box.center(), radius, radius)


class LargestDifference:
    """The command that goes to the largest difference, and its button on the difference view."""

    def __init__(self, canvas: Canvas) -> None:
        self._canvas = canvas
        self._pixel: tuple[int, int] | None = None
        tip = "Zoom in on the pixel where the two pictures differ most"
        self.action = command(canvas, "Go to the largest &difference", "", tip, self._go)
        self.ring = _PixelRing(canvas)
        self.button = QPushButton(canvas)
        self.button.setStyleSheet(_STYLE)
        self.button.setToolTip(tip)
        self.button.setCursor(Qt.CursorShape.PointingHandCursor)
        self.button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.button.clicked.connect(self.action.trigger)

    def show_found(self, found: Similarity | None, has_button: bool) -> None:
        self._pixel = found.sums.largest_at if found else None
        self.action.setEnabled(bool(self._pixel))
        if self.ring.pixel and self.ring.pixel != self._pixel:
            self.ring.pixel = None
            self.ring.follow()
        if found and self._pixel and has_button:
            x, y = self._pixel
            self.button.setText(f"Go to the largest: {found.sums.largest:.6g} at x {x}, y {y}")
            self.button.adjustSize()
            self.button.move(MARGIN, TOP - MARGIN)
        self.button.setVisible(bool(self._pixel) and has_button)

    def _go(self) -> None:
        if self._pixel:
            zoom = max(self._canvas.camera.zoom, _LEAST_ZOOM * self._canvas.devicePixelRatioF())
            view, store = (
                View(zoom, (self._pixel[0] + 0.5, self._pixel[1] + 0.5)),
                self._canvas.store,
            )
            if (arranged := store.session.arrangement).layout is Layout.WIPE:
                arranged = replace(arranged, layout=Layout.DIFFERENCE)  # The divider would hide it.
            store.set(replace(store.session, view=view, arrangement=arranged))
            self.ring.pixel = self._pixel
            self.ring.follow()
