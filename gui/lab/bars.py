"""A bar with its figure, and the small timeline of one frame."""

from collections.abc import Sequence

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFontMetrics, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from tileloupe.interop.lab.charts import STAGE_COLOURS
from tileloupe.interop.lab.frame_steps import FrameOutline
from tileloupe.interop.lab.results import RaceResult, format_factor, format_ms
from tileloupe.interop.lab.verdict import is_right

_GAP, _LEAST_LENGTH = 8, 2
_MIDDLE = Qt.AlignmentFlag.AlignVCenter
_LONGEST_FIGURES = "0.000 ms", "0,000\u00d7 as long"


def factor_text(result: RaceResult, fastest: RaceResult | None, whose: str = "") -> str:
    """`whose` names the report, if there is another beside it."""
    if not is_right(result):
        return "wrong pixels"
    if result is fastest:
        return f"{whose}'s fastest" if whose else "fastest"
    factor = result.summary.median_ms / fastest.summary.median_ms if fastest else 0
    if factor < 1:
        return ""
    return f"{format_factor(factor)} " + (f"{whose}'s fastest" if whose else "as long")


class Bar(QWidget):
    """A frame's time as a length, with the figure and a note at its end."""

    def __init__(
        self,
        result: RaceResult,
        parts: Sequence[tuple[str, float]],
        note: str,
        height: int = 18,
        other_notes: Sequence[str] = (),
    ) -> None:
        """Each part is a colour, and a share of the longest bar's length.

        It leaves room for `other_notes`, which are those of all bars on its scale.
        """
        super().__init__()
        self.parts, self._note = parts, note
        self._figure = f"{format_ms(result.summary.median_ms)} ms"
        self.setAccessibleName(", ".join(filter(None, (result.strategy, self._figure, note))))
        self._bold = self.font()
        self._bold.setBold(True)
        bold, plain = QFontMetrics(self._bold), self.fontMetrics()
        # The same in every bar, or their scales would differ.
        self._text_room = 2 * _GAP + bold.horizontalAdvance(_LONGEST_FIGURES[0])
        self._text_room += max(map(plain.horizontalAdvance, (_LONGEST_FIGURES[1], *other_notes)))
        self.setFixedHeight(max(height, plain.height()))
        self.setMinimumWidth(self._text_room + 60)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, height = QPainter(self), self.height()
        total = sum(share for _, share in self.parts)
        length, x = max(total * (self.width() - self._text_room), _LEAST_LENGTH), 0.0
        for colour, share in self.parts:
            painter.fillRect(QRectF(x, 1, length * share / total, height - 2), QColor(colour))
            x += length * share / total
        for text, font, opacity in ((self._figure, self._bold, 1), (self._note, self.font(), 0.72)):
            painter.setFont(font)
            painter.setOpacity(opacity)
            painter.drawText(QRectF(x + _GAP, 0, self.width(), height), _MIDDLE, text)
            x += _GAP + painter.fontMetrics().horizontalAdvance(text)


class FrameStrip(QWidget):
    """The steps of one frame along a line, in their order and not to scale."""

    def __init__(self, outline: FrameOutline) -> None:
        super().__init__()
        self.setAccessibleName(f"One frame: {outline}")
        self.setToolTip("What one frame does, in order and not to scale")
        font = self.font()
        font.setPointSizeF(font.pointSizeF() * 0.9)
        self.setFont(font)
        self._outline, measure = outline, self.fontMetrics().horizontalAdvance
        self._widths = [measure(step.word) + 10 for step in outline.steps]
        self._count = f"\u00d7{outline.rounds}" if outline.rounds > 1 else ""
        self._count_width = measure(self._count) + _GAP if self._count else 0
        self.setFixedHeight(self.fontMetrics().height() + 4)
        self.setSizePolicy(QSizePolicy.Policy.MinimumExpanding, QSizePolicy.Policy.Fixed)

    def sizeHint(self) -> QSize:
        repeats = 24 if self._count else 0
        return QSize(sum(self._widths) + len(self._widths) + self._count_width + repeats, 0)

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, height, x = QPainter(self), self.height(), 0
        colours = [QColor(STAGE_COLOURS[step.stage]) for step in self._outline.steps]
        for step, width, colour in zip(self._outline.steps, self._widths, colours, strict=True):
            painter.setOpacity(0.25)
            painter.fillRect(x, 0, width, height, colour)
            painter.setOpacity(1)
            painter.fillRect(x, height - 2, width, 2, colour)
            painter.drawText(x, 0, width, height - 2, Qt.AlignmentFlag.AlignCenter, step.word)
            x += width + 1
        # The further rounds follow in miniature, as many as there is room for.
        pitch = 3 * len(colours) + 3
        rounds = min(self._outline.rounds - 1, (self.width() - self._count_width - x) // pitch)
        painter.setOpacity(0.6)
        for _ in range(rounds):
            for place, colour in enumerate(colours):
                painter.fillRect(x + 2 + 3 * place, 0, 3, height, colour)
            x += pitch
        painter.setOpacity(1)
        painter.drawText(x + _GAP // 2, 0, self._count_width, height - 2, _MIDDLE, self._count)
