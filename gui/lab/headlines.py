"""The cards above the lab's charts: whose figures they are, who won, and a race's progress."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHBoxLayout, QProgressBar, QPushButton, QVBoxLayout, QWidget

from tileloupe.gui.lab.parts import REPORT_COLOURS, Card, Remark, heading, main_button
from tileloupe.gui.lab.reports import HeldReport, LabReports, ReportOrigin
from tileloupe.gui.lab.winners import Winners
from tileloupe.gui.text import plain_label
from tileloupe.interop.lab.charts import sentence_of
from tileloupe.interop.lab.results import RaceResult, Report, format_ms, format_tiles
from tileloupe.interop.lab.verdict import is_right, is_tie, ranking
from tileloupe.interop.timing.race import Pause

_MARGINS = 18, 7, 14, 7


class WinnerCard(Card):
    """Whose report this is, and its fastest strategy."""

    def __init__(self, held: HeldReport, colour: str) -> None:
        super().__init__(colour)
        report, ranked = held.report, ranking(held.report)
        self.winner = ranked[0].strategy if ranked else ""
        self.use: QPushButton | None = None
        is_recording = held.origin is ReportOrigin.RECORDING
        self.caption = plain_label(held.caption + (" (not this machine)" if is_recording else ""))
        self.caption.setWordWrap(True)
        self.words = heading(_winning_words(report, ranked), 1.25)
        wrong = dict.fromkeys(r.strategy for r in report.measured if not is_right(r))
        notes = [sentence_of(self.winner, report.scene), report.title]
        if held.origin is ReportOrigin.HERE and ranked and not (report.filters or report.scene):
            notes.append("Filters can change the order")
        notes += [f"Wrong pixels from {', '.join(wrong)}" if wrong else "", held.remark]
        lines = QVBoxLayout()
        lines.setSpacing(1)
        self.notes = Remark(" ".join(f"{note.rstrip('.')}." for note in notes if note))
        for label in (self.caption, self.words, self.notes):
            label.setMinimumWidth(1)  # Or one long name in a report would widen the lab.
            lines.addWidget(label)
        lines.addStretch()
        self._row = QHBoxLayout(self)
        self._row.setContentsMargins(*_MARGINS)
        self._row.addLayout(lines, 1)

    def offer(self, take: Callable[[], None], taken_text: str) -> None:
        """Add the button. With `taken_text`, it only says that the winner has been taken."""
        tip = f"Show pictures with {self.winner}, now and whenever this machine opens the window"
        self.use = main_button(taken_text or "Use this", tip)
        self.use.setAccessibleName(taken_text or f"Use {self.winner}")
        self.use.setEnabled(not taken_text)
        self.use.clicked.connect(lambda: take())
        self._row.addWidget(self.use, 0, Qt.AlignmentFlag.AlignVCenter)


def _winning_words(report: Report, ranked: list[RaceResult]) -> str:
    if not ranked:
        return "No strategy has shown a picture"
    best, *others = ranked
    work = "a frame" if report.scene else f"for {format_tiles(best.tiles)}"
    ties = ", ".join(other.strategy for other in others if is_tie(best, other))
    outcome = f"ties with {ties}" if ties else "wins" if others else "ran alone"
    return f"{best.strategy} {outcome}: {format_ms(best.summary.median_ms)} ms {work}"


class Headlines(QWidget):
    """A card for each report on show. While a race runs, its progress stands for this machine."""

    def __init__(self, reports: LabReports, winners: Winners, in_use: Callable[[str], str]) -> None:
        """`in_use` gives the chosen strategy of the tiles, or route of a scene."""
        super().__init__()
        self._reports, self._winners, self._in_use = reports, winners, in_use
        self.cards: list[WinnerCard] = []
        self._racing, self._doing = Card(), Remark()
        self.progress = QProgressBar(maximum=100)
        self.progress.setAccessibleName("The race's progress")
        lines = QVBoxLayout(self._racing)
        lines.setContentsMargins(*_MARGINS)
        lines.setSpacing(1)
        for widget in (heading("Racing on this machine…"), self.progress, self._doing):
            lines.addWidget(widget)
        self._row = QHBoxLayout(self)
        self._row.setContentsMargins(0, 0, 0, 0)
        self._row.setSpacing(8)
        self._row.addWidget(self._racing, 1)
        self._racing.hide()

    def set_racing(self, is_racing: bool) -> None:
        self.show_progress(Pause("starting"))
        self._racing.setVisible(is_racing)

    def show_progress(self, pause: Pause) -> None:
        self.progress.setValue(round(100 * pause.share_done))
        self._doing.setText(f"Now: {pause.doing}")

    def refresh(self) -> None:
        while self.cards:
            (old := self.cards.pop()).hide()
            old.deleteLater()
        winners, scene = self._winners, self._reports.scene
        for held, colour in zip(self._reports.shown, REPORT_COLOURS, strict=False):
            is_own = held.origin is ReportOrigin.HERE
            if is_own and not self._racing.isHidden():
                continue
            self.cards.append(card := WinnerCard(held, colour))
            if is_own and card.winner:
                is_taken = winners.of(scene) == self._in_use(scene) == card.winner
                text = "✓ In use, and remembered" if winners.remembers else "✓ In use"
                card.offer(partial(winners.take, scene, card.winner), text if is_taken else "")
            self._row.addWidget(card, 1)
            card.show()
