"""The histogram behind an intensity slider and a curve."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPolygonF

from tileloupe.gui.filters.slider_scale import decimals_for
from tileloupe.kernels.statistics.distribution import Distribution


def axis_text(value: float, span: float) -> str:
    """With as many digits as a slider over that span gives."""
    return f"{round(value, decimals_for(span)) + 0.0:.10g}"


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
