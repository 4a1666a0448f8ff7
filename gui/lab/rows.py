"""The lab's lists of every strategy: by their times, and by their stages."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QHBoxLayout, QVBoxLayout, QWidget

from tileloupe.gui.lab.bars import Bar, FrameStrip, factor_text
from tileloupe.gui.lab.parts import REPORT_COLOURS, Card, Remark, heading
from tileloupe.gui.lab.reports import HeldReport, ReportOrigin
from tileloupe.gui.text import plain_label
from tileloupe.interop.lab.charts import STAGE_COLOURS, sentence_of, stage_shares
from tileloupe.interop.lab.frame_steps import outline_of
from tileloupe.interop.lab.results import RaceResult, format_ms
from tileloupe.interop.lab.verdict import ranking
from tileloupe.interop.strategies import DISPLAYING, STRATEGIES
from tileloupe.interop.timing.stages import FRAME_STAGES, TimedStage

_BESIDE = {TimedStage.RENDER: "GL's drawing of the scene", TimedStage.DRAW: "Drawing the tiles"}
_LEAST_SHARE_NAMED = 0.02
_LONGEST_NAME = 18

_Cell = Callable[[int, RaceResult], list[QWidget]]
"""The widgets for one result of the report with this number."""


def times_sheet(shown: Sequence[HeldReport]) -> QWidget:
    longest_ms = _longest_ms(shown)
    is_alone = len(shown) == 1
    notes = [_notes_of(held, is_alone) for held in shown]
    every_note = [note for each in notes for note in each.values()]

    def cell(number: int, result: RaceResult) -> list[QWidget]:
        part = REPORT_COLOURS[number], result.summary.median_ms / longest_ms
        note = notes[number][result.strategy]
        return [Bar(result, [part], note, 20 if is_alone else 0, every_note)]

    title = "Time of a frame" if is_alone else "Time of a frame. A ratio is within one report"
    card, grid, rows = _table(shown, cell, title)
    grid.addWidget(Remark("One frame, step by step"), 0, 2)
    for row, result in enumerate(rows, 1):
        grid.addWidget(FrameStrip(outline_of(result)), row, 2)
    return card


def _notes_of(held: HeldReport, is_alone: bool) -> dict[str, str]:
    """By strategy. Beside another report, a bare ratio would seem to compare the two."""
    fastest, name = next(iter(ranking(held.report)), None), held.short_name
    if not held.path:
        name = "this machine" if held.origin is ReportOrigin.HERE else "the recording"
    elif len(name) > _LONGEST_NAME:
        name = f"{name[: _LONGEST_NAME // 2]}…{name[-_LONGEST_NAME // 2 :]}"
    return {
        result.strategy: "shows no picture"
        if result.strategy in STRATEGIES and result.strategy not in DISPLAYING
        else factor_text(result, fastest, "" if is_alone else name)
        for result in held.report.headline
    }


def stages_sheet(shown: Sequence[HeldReport], as_shares: bool) -> QWidget:
    longest_ms = _longest_ms(shown)

    def cell(number: int, result: RaceResult) -> list[QWidget]:
        length = 1 if as_shares else result.summary.median_ms / longest_ms
        parts = [(STAGE_COLOURS[s], length * each) for s, each in stage_shares(result).items()]
        parts = [part for part in parts if part[1]] or [(REPORT_COLOURS[number], length)]
        whose = f"{shown[number].short_name}. " if len(shown) > 1 else ""
        return [Bar(result, parts, "a frame", 16), Remark(whose + _stage_words(result, as_shares))]

    card, grid, _ = _table(shown, cell, "")
    results = [result for held in shown for result in held.report.headline]
    legend = QHBoxLayout()
    for stage in FRAME_STAGES:
        if any(result.stages_ms.get(stage) for result in results):
            key = plain_label("■")
            key.setStyleSheet(f"color: {STAGE_COLOURS[stage]}")
            legend.addWidget(key)
            legend.addWidget(plain_label(f"{stage}  "))
    presenting = Remark(" ".join(filter(None, map(_presenting_words, shown))))
    presenting.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
    legend.addWidget(presenting, 1)
    grid.addLayout(legend, 0, 1)
    return card


def _stage_words(result: RaceResult, as_shares: bool) -> str:
    frame_ms = result.summary.median_ms
    inside = ", ".join(
        f"{stage} {share:.0%}" if as_shares else f"{stage} {format_ms(share * frame_ms)} ms"
        for stage, share in stage_shares(result).items()
        if share >= _LEAST_SHARE_NAMED
    )
    sentences = [f"{inside[0].upper()}{inside[1:]}."] if inside else []
    for stage, words in _BESIDE.items():
        if stage in result.stages_ms:
            sentences.append(f"{words} adds {format_ms(result.stages_ms[stage])} ms.")
    return " ".join(sentences)


def _presenting_words(held: HeldReport) -> str:
    """It is the window's cost, and the same for every strategy."""
    times_ms = (result.stages_ms.get(TimedStage.PRESENT) for result in held.report.headline)
    time_ms = next(filter(None, times_ms), None)
    return (
        f"{held.short_name}: presenting the window adds {format_ms(time_ms)} ms." if time_ms else ""
    )


def _longest_ms(shown: Sequence[HeldReport]) -> float:
    return max((r.summary.median_ms for held in shown for r in held.report.headline), default=1)


def _table(
    shown: Sequence[HeldReport], cell: _Cell, title: str
) -> tuple[Card, QGridLayout, list[RaceResult]]:
    """A row for each strategy, the first report's fastest first. It also returns their results."""
    card = Card()
    grid = QGridLayout(card)
    grid.setContentsMargins(16, 8, 16, 8)
    grid.setHorizontalSpacing(16)
    grid.setVerticalSpacing(5)
    grid.addWidget(Remark("Route" if shown[0].report.scene else "Strategy"), 0, 0)
    if title:
        grid.addWidget(Remark(title), 0, 1)
    by_name = [{result.strategy: result for result in held.report.headline} for held in shown]
    first, baselines = by_name[0], STRATEGIES.keys() - set(DISPLAYING)
    rows = sorted(
        (by_name[-1] | first).values(),
        key=lambda r: (r.strategy in baselines, r.strategy not in first, r.summary.median_ms),
    )
    for row, name in enumerate((result.strategy for result in rows), 1):
        words = [heading(name), Remark(sentence_of(name, shown[0].report.scene))]
        grid.addLayout(_column(words), row, 0, Qt.AlignmentFlag.AlignTop)
        cells = [cell(number, each[name]) for number, each in enumerate(by_name) if name in each]
        grid.addLayout(_column([widget for each in cells for widget in each]), row, 1)
    sentences = [sentence_of(result.strategy, shown[0].report.scene) for result in rows]
    widest = max(map(card.fontMetrics().horizontalAdvance, sentences), default=0)
    grid.setColumnMinimumWidth(0, min(widest + 4, card.fontMetrics().horizontalAdvance("0" * 58)))
    grid.setColumnStretch(1, 1)
    grid.setRowStretch(len(rows) + 1, 1)
    return card, grid, rows


def _column(widgets: Sequence[QWidget]) -> QVBoxLayout:
    column = QVBoxLayout()
    column.setSpacing(0)
    for widget in widgets:
        column.addWidget(widget)
    return column
