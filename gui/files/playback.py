"""Stepping and playing along an axis of a stack, with the next frames read ahead."""

from collections.abc import Sequence
from functools import partial
from time import monotonic

from PySide6.QtCore import QObject, Qt, QTimer

from tileloupe.gui.actions import command, switch
from tileloupe.gui.errand import Errand, Run
from tileloupe.gui.files.showing import Showing
from tileloupe.gui.theme import set_icon
from tileloupe.gui.view.canvas import Canvas
from tileloupe.gui.view.state import Status
from tileloupe.kernels.job import Job
from tileloupe.tiles.grid import split_into_tiles
from tileloupe.tiles.source import Source

FASTEST = 120
_AHEAD = 1, 2, -1, 3, 4
# Of the host cache. The frame on show must not be pushed out by those to come.
_CACHE_SHARE = 0.5


class Playback(QObject):
    def __init__(self, showing: Showing, canvas: Canvas) -> None:
        super().__init__(canvas)
        self._showing, self._canvas = showing, canvas
        self.axis, self.rate, self._due_at = -1, 10, 0.0
        self.reading = Errand(self)
        self._clock = QTimer(self, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        self._clock.timeout.connect(self.follow)
        self.play = switch(self, "P&lay", "Space", "Play or pause the stack", self._switch, "play")
        self.steps = (
            command(self, "Ne&xt frame", ".", "One step along the axis", partial(self.step, 1)),
            command(self, "P&revious frame", ",", "One step back", partial(self.step, -1)),
        )
        showing.series_changed.connect(self._start_over)
        self._start_over(keeps_view=False)

    def set_rate(self, rate: int) -> None:
        self.rate, self._due_at = rate, 0.0

    def step(self, by: int) -> None:
        """It stops at the ends."""
        showing = self._showing
        if (
            showing.indices
            and 0 <= showing.indices[self.axis] + by < showing.stack.axes[self.axis].size
        ):
            showing.show_position(showing.stepped(self.axis, by))

    def follow(self) -> None:
        """A frame is left only once it is complete, so that none is shown coarse or dropped."""
        canvas, showing, now = self._canvas, self._showing, monotonic()
        if any(pane.status is Status.FAILED for pane in canvas.panes):
            self.play.setChecked(False)
        if not (showing.stack.axes and canvas.is_settled):
            return
        self._read_ahead()
        if self.play.isChecked() and now < self._due_at:
            self._clock.start(round(1000 * (self._due_at - now)))
        elif self.play.isChecked():
            self._due_at = max(self._due_at + 1 / self.rate, now + 0.5 / self.rate)
            showing.show_position(showing.stepped(self.axis, 1))

    def _switch(self, is_playing: bool) -> None:
        set_icon(self.play, "pause" if is_playing else "play")
        self._due_at = monotonic()
        self._clock.start(0)

    def _start_over(self, keeps_view: bool) -> None:
        names = [axis.name for axis in self._showing.stack.axes]
        if not (keeps_view and -len(names) <= self.axis < len(names)):
            self.axis = names.index("T") if "T" in names else -1
            self.play.setChecked(False)
        self.reading.cancel()
        for action in (self.play, *self.steps):
            action.setEnabled(bool(names))

    def _read_ahead(self) -> None:
        showing, pane = self._showing, self._canvas.pane
        if not (showing.file and pane and pane.layers):
            return
        jobs = pane.layers.jobs
        frame_bytes = max(sum(job.view.area for job in jobs) * showing.source.format.pixel_bytes, 1)
        room = int(showing.file.cache.budget * _CACHE_SHARE) // frame_bytes
        positions = dict.fromkeys(showing.stepped(self.axis, by) for by in _AHEAD[:room])
        sources = [showing.source_at(each) for each in positions if each != showing.position]
        views = [(job.level, job.view, job.group) for job in jobs]
        self.reading.ask((sources, views), partial(_read, sources, jobs))


def _read(sources: Sequence[Source], jobs: Sequence[Job], run: Run) -> None:
    """Into the file's cache. A level that waits for a pyramid would mean reading a whole frame."""
    for source in sources:
        for job in (job for job in jobs if source.stand_in(job.level) is source):
            for tile in split_into_tiles(job.view):
                run.check_in()
                source.read_rgba(tile, job.level, job.image.format)
