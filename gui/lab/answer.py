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
from tileloupe.interop.lab.results import RaceResult


def answer_sheet(
    shown: Sequence[HeldReport], refused: Container[str], start_ab: Callable[[str, str], None]
) -> QWidget:
    """One report's answers stand side by side. Two reports have a column each."""
    sheet, is_alone = QWidget(), len(shown) == 1
    grid = QGridLayout(sheet)
    grid.setContentsMargins(0, 0, 0, 0)
    grid.setSpacing(8)
    for column, (held, colour) in enumerate(zip(shown, REPORT_COLOURS, strict=False)):
        grid.setColumnStretch(0, 1)
        grid.setColumnStretch(1, 1)
        for index, answer in enumerate(answers(held.report)):
            pair = answer.pair
            runs_here = pair and not any(name in refused for name in pair)
            watch = partial(start_ab, *pair) if pair and runs_here else None
            card = AnswerCard(answer, colour, is_alone, watch)
            grid.addWidget(card, *((0, index) if is_alone else (index, column)))
    return sheet


class AnswerCard(Card):
    """A question, its answer, and a bar for each strategy behind it."""

    def __init__(
        self, answer: Answer, colour: str, has_room: bool, watch: Callable[[], None] | None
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
        if answer.pair and has_room:
            titles.addWidget(Remark(" against ".join(answer.pair)))
        if answer.pair and watch:
            self.ab = QPushButton("Watch as A/B")
            self.ab.setToolTip(f"Run {' and '.join(answer.pair)} live on the picture")
            self.ab.setAccessibleName(f"Watch {' and '.join(answer.pair)} as A/B")
            self.ab.clicked.connect(lambda: watch())
            top.addWidget(self.ab, 0, Qt.AlignmentFlag.AlignTop)
        for result in answer.results:
            layout.addSpacing(14 if has_room else 3)
            self._add_row(layout, result, answer.results, colour, has_room)
        layout.addStretch()

    def _add_row(
        self,
        layout: QVBoxLayout,
        result: RaceResult,
        among: Sequence[RaceResult],
        colour: str,
        has_room: bool,
    ) -> None:
        words = QHBoxLayout()
        words.setSpacing(10)
        words.addWidget(heading(result.strategy), 0, Qt.AlignmentFlag.AlignTop)
        words.addWidget(Remark(sentence_of(result.strategy, "")), 1)
        layout.addLayout(words)
        share = result.summary.median_ms / among[0].summary.median_ms
        note = factor_text(result, among[-1])
        layout.addWidget(Bar(result, [(colour, share)], note, 34 if has_room else 16))
        if has_room:
            layout.addSpacing(2)
            layout.addWidget(FrameStrip(outline_of(result)))
