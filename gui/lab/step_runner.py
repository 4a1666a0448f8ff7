"""Running a race or the doctor between the window's own frames."""

from enum import Enum, auto

from PySide6.QtCore import QObject, QTimer, Signal

from tileloupe.gui.task import Notifier
from tileloupe.gui.view.gl_view import GlView
from tileloupe.interop.timing.race import Pause, Steps
from tileloupe.kernels.errors import reason_for


class Ending(Enum):
    """How a run has ended."""

    FINISHED = auto()
    CANCELLED = auto()
    FAILED = auto()


class StepRunner(QObject):
    """GPU work in a canvas's context. It takes one step in each turn of the event loop."""

    progressed = Signal(object)
    """Carries a Pause."""
    ended = Signal(object)
    """Carries the Ending."""
    failed = Signal(str)

    def __init__(self, canvas: GlView, parent: QObject) -> None:
        super().__init__(parent)
        self._canvas = canvas
        self._steps: Steps[None] | None = None
        self._pause = Pause()
        self._next_step = QTimer(self, singleShot=True)
        self._next_step.timeout.connect(self._step)
        self._worker_done = Notifier(self)
        self._worker_done.notified.connect(self._step)
        canvas.releasing.connect(self.cancel)

    @property
    def is_running(self) -> bool:
        return self._steps is not None

    def start(self, steps: Steps[None]) -> None:
        self.cancel()
        self._steps, self._pause = steps, Pause()
        self._next_step.start(0)

    def cancel(self) -> None:
        self._end(Ending.CANCELLED)

    def _end(self, ending: Ending) -> None:
        steps, self._steps = self._steps, None
        if steps:
            self._next_step.stop()
            self._canvas.makeCurrent()
            with self._canvas.in_turn():
                steps.close()
            self.ended.emit(ending)

    def _step(self) -> None:
        if self._steps is None or not all(future.done() for future in self._pause.awaited):
            return
        self._canvas.makeCurrent()
        try:
            with self._canvas.in_turn():
                self._pause = next(self._steps)
        except StopIteration:
            self._end(Ending.FINISHED)
        except Exception as error:
            self._end(Ending.FAILED)
            self.failed.emit(reason_for(error))
        else:
            self.progressed.emit(self._pause)
            self._worker_done.notify_when_done(self._pause.awaited)
            self._next_step.start(0)
