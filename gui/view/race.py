"""A race of the strategies on whatever a pane has in view."""

from tileloupe.gui.pipeline.pane import Pane, Phase, Progress
from tileloupe.interop.render.viewport import Viewport
from tileloupe.interop.timing.frames import FrameTime
from tileloupe.interop.timing.race import Pause, Race, Steps
from tileloupe.kernels.errors import FilterError, GpuError, reason_for
from tileloupe.tiles.errors import TileloupeError


class ViewRace:
    """A race on the visible tiles. It takes one step in each paint, with frames from the pane."""

    def __init__(self, pane: Pane) -> None:
        self._pane = pane
        self._viewport: Viewport | None = None
        self._steps: Steps[None]
        self._workload: object
        self._start()

    @property
    def is_over(self) -> bool:
        """Whether it has finished, or cannot go on."""
        has_lost_racers = not self.race.frames.keys() <= self._pane.engine.strategies.keys()
        return self.race.is_finished or has_lost_racers or self._pane.phase is Phase.FAILED

    def step(self, viewport: Viewport) -> Progress:
        """The progress has a frame only if that counts in the race."""
        self._viewport, self._attempt, self._counted = viewport, Progress(), list[FrameTime]()
        next(self._steps, None)
        attempt = self._attempt
        if attempt.job and self._workload not in (None, attempt.job.workload):
            self._start()  # All must have done the same work.
            return Progress()
        self._workload = attempt.job.workload if attempt.job else self._workload
        return attempt if self._counted else Progress(failure=attempt.failure)

    def _start(self) -> None:
        engine = self._pane.engine
        refused = engine.reasons_against(self._pane.request.chain)
        names = [name for name in engine.strategies if name not in refused]
        self.race = Race(names, lambda frame: self._counted.append(frame))
        self._workload = None
        self._steps = self.race.steps(self._timed_frame)
        next(self._steps, None)

    def _timed_frame(self, name: str) -> Steps[FrameTime]:
        while True:
            yield Pause()
            assert self._viewport
            try:
                self._attempt = self._pane.timed_frame(self._viewport, name, len(self.race.frames))
            except (TileloupeError, MemoryError) as error:
                verb = "failed" if isinstance(error, GpuError | MemoryError) else "left the race"
                self._attempt = Progress(failure=f"{name} {verb}: {reason_for(error)}")
                raise FilterError(reason_for(error)) from error
            if self._attempt.timing:
                return self._attempt.timing
