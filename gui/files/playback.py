"""Stepping and playing along an axis of a stack, with the next frames read ahead."""

from collections.abc import Sequence
from functools import partial
from time import monotonic

from PySide6.QtCore import QObject, Qt, QTimer

from tileloupe.gui.actions import command, switch
from tileloupe.gui.pipeline.status import Status
from tileloupe.gui.session.store import SessionStore
from tileloupe.gui.session.watched import Watched
from tileloupe.gui.task import LatestTask
from tileloupe.gui.theme import set_icon
from tileloupe.kernels.evaluate.job import Job
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.grid import split_into_tiles
from tileloupe.tiles.source import Source

FASTEST = 120
_AHEAD = 1, 2, -1, 3, 4
# Of the host cache. The frame on show must not be pushed out by those to come.
_CACHE_SHARE = 0.5


class Playback(QObject):
    """The player of a stack. It waits for each frame to be complete, and so drops none."""

    def __init__(self, store: SessionStore, status: Watched[Status], parent: QObject) -> None:
        super().__init__(parent)
        self._store, self._status = store, status
        self.axis, self.rate, self._due_at = -1, 10, 0.0
        self._run_id: object = None
        self.reading = LatestTask(self)
        self._clock = QTimer(self, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        self._clock.timeout.connect(self._go_on)
        self.play = switch(self, "P&lay", "Space", "Play or pause the stack", self._switch, "play")
        self.steps = (
            command(self, "Ne&xt frame", ".", "One step along the axis", partial(self.step, 1)),
            command(self, "P&revious frame", ",", "One step back", partial(self.step, -1)),
        )
        store.watch(lambda session: session.cursor.series_id, self._follow_series)
        status.watch(lambda status: (status.is_settled, status.has_failed), self._follow_status)

    def set_rate(self, rate: int) -> None:
        self.rate, self._due_at = rate, 0.0

    def step(self, by: int) -> None:
        """It stops at the ends."""
        cursor = self._store.session.cursor
        if (
            cursor.indices
            and 0 <= cursor.indices[self.axis] + by < cursor.stack.axes[self.axis].size
        ):
            self._move_by(by)

    def _move_by(self, steps: int) -> None:
        session = self._store.session
        self._store.set(session.at_position(session.cursor.stepped(self.axis, steps)))

    def _switch(self, is_playing: bool) -> None:
        set_icon(self.play, "pause" if is_playing else "play")
        self._due_at = monotonic()
        self._follow_status()

    def _follow_series(self) -> None:
        cursor = self._store.session.cursor
        names = [axis.name for axis in cursor.stack.axes]
        if not (cursor.run_id is self._run_id and -len(names) <= self.axis < len(names)):
            self.axis = names.index("T") if "T" in names else -1
            self.play.setChecked(False)
        self._run_id = cursor.run_id
        self.reading.cancel()
        for action in (self.play, *self.steps):
            action.setEnabled(bool(names))

    def _follow_status(self) -> None:
        status = self._status.value
        if status.has_failed:
            self.play.setChecked(False)
        if status.is_settled and self._store.session.cursor.stack.axes:
            self._read_ahead()
            if self.play.isChecked():
                self._clock.start(max(round(1000 * (self._due_at - monotonic())), 0))

    def _go_on(self) -> None:
        if self.play.isChecked() and self._status.value.is_settled:
            self._due_at = max(self._due_at + 1 / self.rate, monotonic() + 0.5 / self.rate)
            self._move_by(1)

    def _read_ahead(self) -> None:
        cursor, jobs = self._store.session.cursor, self._status.value.jobs
        if not (cursor.file and jobs):
            return
        frame_bytes = max(sum(job.view.area for job in jobs) * cursor.source.format.pixel_bytes, 1)
        room = int(cursor.file.cache.budget * _CACHE_SHARE) // frame_bytes
        positions = dict.fromkeys(cursor.stepped(self.axis, by) for by in _AHEAD[:room])
        sources = [cursor.stack.source_at(each) for each in positions if each != cursor.position]
        views = [(job.level, job.view, job.group) for job in jobs]
        self.reading.ask((sources, views), partial(_read, sources, jobs))


def _read(sources: Sequence[Source], jobs: Sequence[Job], token: Token) -> None:
    """Fill the file's cache. A level that waits for a pyramid would mean reading a whole frame."""
    for source in sources:
        for job in (job for job in jobs if source.stand_in(job.level) is source):
            for tile in split_into_tiles(job.view):
                token.check()
                source.read_rgba(tile, job.level, job.image.format)
