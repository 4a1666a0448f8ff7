"""The histogram behind an intensity slider and a curve."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QPainter, QPalette, QPolygonF

from tileloupe.kernels.statistics.distribution import Distribution


def faint(palette: QPalette, opacity: float) -> QColor:
    """The text's colour, which shows in any theme."""
    colour = palette.color(QPalette.ColorRole.Text)
    colour.setAlphaF(opacity)
    return colour


def small_font(font: QFont) -> QFont:
    small = QFont(font)
    small.setPointSizeF(max(font.pointSizeF() * 0.85, 7))
    return small


def axis_text(value: float, span: float) -> str:
    """With the digits that tell it from the axis's other end."""
    if value == int(value) and abs(value) < 1e10:
        return str(int(value))
    return f"{value:.{3 + int(np.log10(max(abs(value) / span, 1)))}g}"


def draw_histogram(
    painter: QPainter, area: QRectF, found: Distribution, ends: tuple[float, float], colour: QColor
) -> None:
    """`ends` are the values at the area's sides. Heights go by the root, so that tails show."""
    shares = ((found.edges - ends[0]) / (ends[1] - ends[0])).clip(0, 1)
    xs = np.repeat(area.left() + shares * area.width(), 2)
    heights = np.sqrt(found.counts / found.counts.max()) * area.height()
    heights = np.where(found.counts, np.maximum(heights, 1), 0)
    ys = area.bottom() - np.pad(np.repeat(heights, 2), 1)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(colour)
    painter.drawPolygon(QPolygonF(list(map(QPointF, xs.tolist(), ys.tolist()))))
