"""What lies over the canvas in a comparison: two labels, the badge and the divider."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QLabel, QWidget

from tileloupe.gui.lab.frame_log import FrameLog
from tileloupe.gui.session.comparison import Arrangement, Layout
from tileloupe.gui.text import plain_label
from tileloupe.interop.lab.results import format_ms, format_tiles
from tileloupe.interop.render.difference import PixelDifference
from tileloupe.interop.timing.frames import FrameTime

_MARGIN, _GRIP_WIDTH, _LEAST_LABEL = 8, 11, 320
_NEUTRAL, _IDENTICAL, _CLOSE, _APART = "#202124", "#00694d", "#0b5394", "#b3261e"
_WARNING = "#7a5200"
_LIVE_FRAMES = 20
# The preview mark and the scale bar have the bottom corners.
_BOTTOM_ROW = 48


class Divider(QWidget):
    """The line of a wipe, which the user drags."""

    dragged_to = Signal(float)
    """Carries a share of the canvas's width."""

    def __init__(self, canvas: QWidget) -> None:
        super().__init__(canvas)
        self._canvas = canvas
        self.setCursor(Qt.CursorShape.SplitHCursor)

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, middle = QPainter(self), self.width() // 2
        painter.fillRect(middle - 1, 0, 3, self.height(), QColor(_NEUTRAL))
        painter.fillRect(middle, 0, 1, self.height(), QColor("white"))
        if self.isEnabled():
            painter.setBrush(QColor("white"))
            painter.drawRect(0, self.height() // 2 - 20, self.width() - 1, 40)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """Taken, so that the canvas does not start a pan."""

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        share = self.mapToParent(event.position()).x() / self._canvas.width()
        self.dragged_to.emit(min(max(share, 0), 1))


class VersusOverlay:
    """The labels, the badge and the divider of a comparison, on either kind of canvas."""

    def __init__(self, canvas: QWidget) -> None:
        self._canvas = canvas
        self.divider = Divider(canvas)
        self.labels = self.new_label(), self.new_label()
        self.badge = self.new_label()
        self._logs = [FrameLog(_LIVE_FRAMES, skips_cold=True) for _ in self.labels]
        self.hide()

    def new_label(self) -> QLabel:
        label = plain_label()
        label.setParent(self._canvas)
        label.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        return label

    def hide(self) -> None:
        for widget in (self.divider, self.badge, *self.labels):
            widget.hide()
        self._logs[1].clear()  # B starts cold the next time.

    @property
    def has_times(self) -> bool:
        return all(log.summaries() for log in self._logs)

    def note(self, side: int, frame: FrameTime, workload: object) -> None:
        self._logs[side].add(frame, workload)

    def show_strategies(
        self,
        names: Sequence[str],
        found: PixelDifference | None,
        arranged: Arrangement,
        is_flicked: bool = False,
    ) -> None:
        labels = [f"{'AB'[side]}: {self._timing(side, name)}" for side, name in enumerate(names)]
        colour = _NEUTRAL
        if found:
            colour = _APART if not found.agrees else _CLOSE if found.differing else _IDENTICAL
        self.show(
            labels, [str(found) if found else "not compared yet"], arranged, is_flicked, colour
        )

    def show(
        self,
        labels: Sequence[str],
        badge: Sequence[str],
        arranged: Arrangement,
        is_flicked: bool,
        colour: str = "",
    ) -> None:
        """The badge's lines after its first are warnings."""
        self.show_sides(labels, arranged, is_flicked)
        width, height = self._canvas.width(), self._canvas.height()
        show_label(self.badge, "\n".join(badge), colour or (_WARNING if badge[1:] else _NEUTRAL))
        if self.badge.width() > (room := width - 2 * _MARGIN):
            self.badge.setWordWrap(True)
            self.badge.resize(room, self.badge.heightForWidth(room))
        self.badge.move((width - self.badge.width()) // 2, height - _MARGIN - self.badge.height())
        corners = (each for each in self._canvas.findChildren(QWidget) if each.y() > height // 2)
        if any(
            each is not self.badge
            and each.isVisible()
            and each.geometry().intersects(self.badge.geometry())
            for each in corners
        ):
            self.badge.move(self.badge.x(), height - _BOTTOM_ROW - self.badge.height())

    def show_sides(self, labels: Sequence[str], arranged: Arrangement, is_flicked: bool) -> None:
        """The labels and the divider, without the badge."""
        width, height, layout = self._canvas.width(), self._canvas.height(), arranged.layout
        for side, (label, text) in enumerate(zip(self.labels, labels, strict=True)):
            room = max(width // 2 - 4 * _MARGIN if all(labels) else width, _LEAST_LABEL)
            show_label(
                label, label.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, room)
            )
            label.move(width - label.width() - _MARGIN if side else _MARGIN, _MARGIN)
            if not text or (layout is Layout.FLICKER and side != is_flicked):
                label.hide()
        edge = round(width * (arranged.wipe_share if layout is Layout.WIPE else 0.5))
        self.divider.setGeometry(edge - _GRIP_WIDTH // 2, 0, _GRIP_WIDTH, height)
        self.divider.setEnabled(layout is Layout.WIPE)
        self.divider.setVisible(layout in (Layout.WIPE, Layout.SIDE_BY_SIDE))

    def _timing(self, side: int, name: str) -> str:
        log = self._logs[side]
        if not (summary := log.summaries().get(name)):
            return name
        tiles = log.recent[-1].tiles  # A scene has none.
        work = f"for {format_tiles(tiles)}" if tiles else "a frame"
        return f"{name}, {format_ms(summary.median_ms)} ms {work}"


def show_label(label: QLabel, text: str, colour: str = _NEUTRAL) -> None:
    style = f"color: white; background: {colour}; padding: 4px 8px; border-radius: 4px"
    if label.styleSheet() != style:
        label.setStyleSheet(style)
    label.setWordWrap(False)
    label.setText(text)
    label.adjustSize()
    label.show()
