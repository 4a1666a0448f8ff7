"""Running the offscreen race between the window's own frames."""

from collections.abc import Callable
from contextlib import closing
from enum import StrEnum

from PySide6.QtCore import QObject, QTimer, Signal

from tileloupe.gui.task import Notifier
from tileloupe.gui.view.gl_view import GlView
from tileloupe.interop.engine import Engine
from tileloupe.interop.lab.results import Report
from tileloupe.interop.lab.run import Benchmark
from tileloupe.interop.timing.race import Pause, Steps
from tileloupe.kernels.errors import reason_for


class Ending(StrEnum):
    """How a run of the lab has ended."""

    FINISHED = "Finished"
    CANCELLED = "Cancelled"
    FAILED = "Failed"


class LabRunner(QObject):
    """The lab inside a window. It takes one step in each turn of the event loop."""

    progressed = Signal(object)
    """Carries a Pause."""
    ended = Signal(object)
    """Carries the Report of whatever was measured, cancelled or not."""
    failed = Signal(str)

    def __init__(self, canvas: GlView) -> None:
        super().__init__(canvas)
        self._canvas = canvas
        self._steps: Steps[None] | None = None
        self._pause = Pause("", 0)
        self.report: Report | None = None
        self.ending = Ending.CANCELLED
        """How the last run ended."""
        self._next_step = QTimer(self, singleShot=True)
        self._next_step.timeout.connect(self._step)
        self._worker_done = Notifier(self)
        self._worker_done.notified.connect(self._step)
        canvas.releasing.connect(self.cancel)

    @property
    def is_running(self) -> bool:
        return self._steps is not None

    def start(self, make_lab: Callable[[Engine], Benchmark]) -> None:
        self.cancel()
        self._steps, self._pause, self.report = self._run(make_lab), Pause("", 0), None
        self.ending = Ending.CANCELLED
        self._next_step.start(0)

    def cancel(self) -> None:
        steps, self._steps = self._steps, None
        if steps:
            self._next_step.stop()
            self._canvas.makeCurrent()
            with self._canvas.in_turn():
                steps.close()
            self.ended.emit(self.report)

    def _run(self, make_lab: Callable[[Engine], Benchmark]) -> Steps[None]:
        # An engine of its own, so that the view keeps its tiles.
        with closing(self._canvas.new_engine()) as engine:
            lab = make_lab(engine)
            try:
                yield from lab.steps()
            finally:
                self.report = lab.report

    def _step(self) -> None:
        if self._steps is None or not all(future.done() for future in self._pause.awaited):
            return
        self._canvas.makeCurrent()
        try:
            with self._canvas.in_turn():
                self._pause = next(self._steps)
        except StopIteration:
            self.ending = Ending.FINISHED
            self.cancel()
        except Exception as error:
            self.ending = Ending.FAILED
            self.cancel()
            self.failed.emit(reason_for(error))
        else:
            self.progressed.emit(self._pause)
            self._worker_done.notify_when_done(self._pause.awaited)
            self._next_step.start(0)
