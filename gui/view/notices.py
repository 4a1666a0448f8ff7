"""Telling the user of what the canvas has met: failures, a fallback at the start, and damage."""

from operator import attrgetter

from PySide6.QtCore import QObject

from tileloupe.gui.notice import NoticeBar
from tileloupe.gui.view.canvas import Canvas
from tileloupe.gui.view.gl_view import AFTER_PAINTING
from tileloupe.interop.strategies import AUTO


class CanvasNotices(QObject):
    """The link that reports a canvas's failures, fallbacks and damaged tiles in the notice bar."""

    def __init__(self, canvas: Canvas, notice: NoticeBar) -> None:
        super().__init__(canvas)
        self._canvas, self._notice, self._has_told_of_damage = canvas, notice, False
        canvas.started.connect(self._tell_of_fallback, AFTER_PAINTING)
        canvas.could_not_start.connect(notice.report, AFTER_PAINTING)
        canvas.failed.connect(notice.report)
        canvas.store.watch(attrgetter("cursor"), self._forget_damage)
        canvas.store.watch(attrgetter("cursor.series_id"), self._tell_of_cautions)
        canvas.status.watch(attrgetter("damage", "readings.before"), self._tell_of_damage)

    def _tell_of_fallback(self) -> None:
        pane = self._canvas.pane
        advice = pane and pane.strategy_name == AUTO and pane.engine.devices.advice
        if pane and advice and not self._notice.text:
            self._notice.warn(f"Falling back to {pane.engine.choose(AUTO).name}. {advice}")

    def _tell_of_cautions(self) -> None:
        if cautions := self._canvas.store.session.cursor.stack.metadata.cautions:
            self._notice.warn(f"Caution: {'; '.join(cautions)}.")

    def _tell_of_damage(self) -> None:
        """Once for each frame."""
        if (damage := self._canvas.status.value.damage) and not self._has_told_of_damage:
            self._has_told_of_damage = True
            self._notice.report(f"{damage}. Red stripes mark what is lost.")

    def _forget_damage(self) -> None:
        if self._has_told_of_damage:
            self._has_told_of_damage = False
            self._notice.withdraw()
