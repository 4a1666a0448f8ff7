"""The lab's first view: its two questions, answered with bars."""

from collections.abc import Callable, Container, Sequence
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QHBoxLayout, QPushButton, QVBoxLayout, QWidget

from tileloupe.gui.lab.bars import Bar, FrameStrip, factor_text
from tileloupe.gui.lab.parts import REPORT_COLOURS, Card, Remark, heading
from tileloupe.gui.lab.reports import HeldReport
from tileloupe.interop.lab.charts import sentence_of
from tileloupe.interop.lab.frame_steps import outline_of
from tileloupe.interop.lab.questions import Answer, answers
from tileloupe.interop.lab.results import RaceResult, format_factor

_USUAL_ROWS = 3
_OWN_SCALES = (
    "Each card has its own scale, so compare the reports by their times. "
    "All strategies has both on one scale."
)


def answer_sheet(
    shown: Sequence[HeldReport], refused: Container[str], start_ab: Callable[[str, str], None]
) -> QWidget:
    """One report's answers stand side by side. Two reports have a column each."""
    sheet, is_alone = QWidget(), len(shown) == 1
    grid = QGridLayout(sheet)
    grid.setContentsMargins(0, 0, 0, 0)
    grid.setSpacing(8)
    if not is_alone:
        grid.addWidget(Remark(_OWN_SCALES), 0, 0, 1, 2)
    for column, (held, colour) in enumerate(zip(shown, REPORT_COLOURS, strict=False)):
        grid.setColumnStretch(0, 1)
        grid.setColumnStretch(1, 1)
        for index, answer in enumerate(answers(held.report)):
            pair = answer.pair
            runs_here = pair and not any(name in refused for name in pair)
            watch = partial(start_ab, *pair) if pair and runs_here else None
            card = AnswerCard(answer, held, colour, is_alone, watch)
            place = (0, index) if is_alone else (index + 1, column)
            grid.addWidget(card, *place)
            grid.setRowStretch(place[0], 1)
    return sheet


class AnswerCard(Card):
    """A question, its answer, and a bar for each strategy behind it."""

    def __init__(
        self,
        answer: Answer,
        held: HeldReport,
        colour: str,
        has_room: bool,
        watch: Callable[[], None] | None,
    ) -> None:
        super().__init__()
        self.setAccessibleName(f"{answer.question} {answer.words}")
        layout = QVBoxLayout(self)
        layout.setContentsMargins(*((20, 14, 20, 8) if has_room else (16, 8, 16, 6)))
        layout.setSpacing(2)
        self.words, self.ab = heading(answer.words, 2 if has_room else 1.35), None
        question = Remark(answer.question)
        question.setFont(heading("", 1.15 if has_room else 1).font())
        titles, top = QVBoxLayout(), QHBoxLayout()
        titles.addWidget(question)
        titles.addWidget(self.words)
        top.addLayout(titles, 1)
        layout.addLayout(top)
        if has_room:
            pair = f"{' against '.join(answer.pair)}." if answer.pair else ""
            layout.addWidget(Remark(f"{pair} {held.name}.".strip()))
        if answer.pair and watch:
            self.ab = QPushButton("Watch as A/B")
            self.ab.setToolTip(f"Run {' and '.join(answer.pair)} live on the picture")
            self.ab.setAccessibleName(f"Watch {' and '.join(answer.pair)} as A/B")
            self.ab.clicked.connect(lambda: watch())
            top.addWidget(self.ab, 0, Qt.AlignmentFlag.AlignTop)
        for result in answer.results:
            # On a tall screen, the rows move apart.
            layout.addSpacing(10 if has_room else 3)
            layout.addStretch(1)
            self._add_row(layout, result, answer, colour, has_room)
        layout.addStretch(1 + 3 * max(_USUAL_ROWS - len(answer.results), 0))
        if has_room:
            layout.addSpacing(8)
            layout.addWidget(reason := Remark(answer.reason))
            reason.setMinimumHeight(2 * reason.fontMetrics().lineSpacing())

    def _add_row(
        self, layout: QVBoxLayout, result: RaceResult, answer: Answer, colour: str, has_room: bool
    ) -> None:
        words = QHBoxLayout()
        words.setSpacing(10)
        words.addWidget(heading(result.strategy), 0, Qt.AlignmentFlag.AlignTop)
        words.addWidget(Remark(sentence_of(result.strategy, "")), 1)
        layout.addLayout(words)
        share = result.summary.median_ms / answer.results[0].summary.median_ms
        if answer.pair and result.strategy not in answer.pair:
            colour = f"#70{colour[1:]}"  # Fainter, as the words are not about it.
        bar = Bar(result, [(colour, share)], _factor(result, answer), 40 if has_room else 18)
        layout.addWidget(bar)
        if has_room:
            layout.addSpacing(2)
            layout.addWidget(FrameStrip(outline_of(result)))


def _factor(result: RaceResult, answer: Answer) -> str:
    """Against the loser of the pair, so that the winner's bar has the figure of the words."""
    loser = answer.pair[1] if answer.pair else answer.results[0].strategy
    base = next(each for each in answer.results if each.strategy == loser)
    factor = base.summary.median_ms / result.summary.median_ms
    if result is base:
        return ""
    return f"{format_factor(factor)} as fast" if factor >= 1 else factor_text(result, base)
