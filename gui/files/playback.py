"""Stepping and playing along an axis of a stack, with the next frames read ahead."""

from dataclasses import replace
from functools import partial
from operator import attrgetter
from time import perf_counter

from PySide6.QtCore import QObject, Qt, QTimer

from tileloupe.gui.actions import command, switch
from tileloupe.gui.pipeline.read_ahead import Part, ReadAhead, bytes_held
from tileloupe.gui.pipeline.status import Status
from tileloupe.gui.session.store import SessionStore
from tileloupe.gui.session.watched import Watched
from tileloupe.gui.task import LatestTask
from tileloupe.gui.theme import set_icon
from tileloupe.interop.strategies import STRATEGIES

FASTEST = 120
# In frames a second. Above it, the contrast is fitted as for a live stream.
_FAST = 15
_AHEAD = 1, 2, -1, 3, 4
# Of the host cache. The frame on show must not be pushed out by those to come.
_CACHE_SHARE = 0.5


class Playback(QObject):
    """The player of a stack. It waits for each frame to be complete, and so drops none."""

    def __init__(
        self, store: SessionStore, status: Watched[Status], frames: ReadAhead, parent: QObject
    ) -> None:
        super().__init__(parent)
        self._store, self._status, self._frames = store, status, frames
        self.axis, self.rate, self._due_at = -1, 10, 0.0
        self._run_id: object = None
        self.reading = LatestTask(self)
        for signal in (self.reading.answered, self.reading.finished):
            signal.connect(self._go_on_when_due)
        self._clock = QTimer(self, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        self._clock.timeout.connect(self._go_on)
        self.play = switch(self, "P&lay", "Space", "Play or pause the stack", self._switch, "play")
        self.steps = (
            command(self, "Ne&xt frame", ".", "One step along the axis", partial(self.step, 1)),
            command(self, "P&revious frame", ",", "One step back", partial(self.step, -1)),
        )
        store.watch(attrgetter("shown.series_id"), self._follow_series)
        status.watch(attrgetter("is_settled", "has_failed"), self._follow_status)

    def set_rate(self, rate: int) -> None:
        self.rate, self._due_at = rate, 0.0
        self._note_speed()

    def step(self, by: int) -> None:
        """It stops at the ends."""
        cursor = self._store.session.shown
        if (
            cursor.indices
            and 0 <= cursor.indices[self.axis] + by < cursor.stack.axes[self.axis].size
        ):
            self._move_by(by)

    def _move_by(self, steps: int) -> None:
        session = self._store.session
        self._store.set(session.at_shown_position(session.shown.stepped(self.axis, steps)))

    def _switch(self, is_playing: bool) -> None:
        set_icon(self.play, "pause" if is_playing else "play")
        self._due_at = perf_counter()
        self._note_speed()
        self._follow_status()

    def _note_speed(self) -> None:
        session, is_fast = self._store.session, self.play.isChecked() and self.rate > _FAST
        if is_fast != session.plays_fast:
            self._store.set(replace(session, plays_fast=is_fast))

    def _follow_series(self) -> None:
        cursor = self._store.session.shown
        names = [axis.name for axis in cursor.stack.axes]
        if not (cursor.run_id is self._run_id and -len(names) <= self.axis < len(names)):
            self.axis = names.index("T") if "T" in names else -1
            self.play.setChecked(False)
        self._run_id = cursor.run_id
        self.reading.cancel()
        self._frames.clear()
        for action in (self.play, *self.steps):
            action.setEnabled(bool(names))

    def _follow_status(self) -> None:
        status = self._status.value
        if status.has_failed:
            self.play.setChecked(False)
        if status.is_settled and self._store.session.shown.stack.axes:
            self._read_ahead()
            self._go_on_when_due()

    def _go_on_when_due(self) -> None:
        if self.play.isChecked():
            self._clock.start(max(round(1000 * (self._due_at - perf_counter())), 0))

    def _go_on(self) -> None:
        if not (self.play.isChecked() and self._status.value.is_settled):
            return
        cursor = self._store.session.shown
        # Shown now, it would be read a second time, tile by tile.
        is_coming = self._frames.awaits(cursor.stack.source_at(cursor.stepped(self.axis, 1)))
        if self.reading.is_done or not is_coming:
            self._due_at = max(self._due_at + 1 / self.rate, perf_counter() + 0.5 / self.rate)
            self._move_by(1)

    def _read_ahead(self) -> None:
        session, status = self._store.session, self._status.value
        cursor, jobs = session.shown, status.jobs[-1:] if session.plays_fast else status.jobs
        if not (cursor.file and jobs and jobs[-1].regions and status.strategy):
            return
        drawn, shown = jobs[-1].source, cursor.source
        if (drawn.format, drawn.width, drawn.height) != (shown.format, shown.width, shown.height):
            return  # A worker's news can say that it has settled, before the paint's jobs come.
        kind = STRATEGIES[status.strategy.shown]
        cached = sum(job.view.area for job in jobs) * cursor.source.format.pixel_bytes
        held = 0 if kind.computes_on_host else bytes_held(jobs[-1], kind.spreads_samples)
        room = int(cursor.file.cache.budget * _CACHE_SHARE) // (cached + held)
        positions = dict.fromkeys(cursor.stepped(self.axis, by) for by in _AHEAD[:room])
        sources = [cursor.stack.source_at(each) for each in positions if each != cursor.position]
        # The frame on show stays, for the step back.
        self._frames.want([*sources, cursor.source] if held and room else [], jobs[-1])
        views = [Part.read_by(job) for job in jobs]
        read = partial(self._frames.read, sources, jobs, kind.spreads_samples)
        self.reading.ask((sources, views, kind), read)
