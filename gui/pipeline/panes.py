"""The one pane or two of a canvas, with their engines: whose turn it is, and what is drawn."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from time import monotonic

from tileloupe.gui.pipeline.pane import Pane, Phase
from tileloupe.gui.pipeline.read_ahead import ReadAhead
from tileloupe.gui.pipeline.request import Request
from tileloupe.gui.pipeline.versus import PaneArea, Versus
from tileloupe.gui.pipeline.waiting import Wait
from tileloupe.gui.session.comparison import Arrangement
from tileloupe.interop.engine import Engine
from tileloupe.interop.render.mosaic import DrawOptions
from tileloupe.interop.render.viewport import Viewport
from tileloupe.kernels.gl.api import GL
from tileloupe.tiles.source import Source


class Panes:
    """The first pane, and in a comparison a second. The GL context must be current to use them."""

    def __init__(
        self,
        new_engine: Callable[[], Engine],
        request: Request,
        read_ahead: ReadAhead,
        gpu_bytes: int | None,
    ) -> None:
        """`gpu_bytes` is shared between the panes. Raises GpuError."""
        self._new_engine, self._read_ahead, self._gpu_bytes = new_engine, read_ahead, gpu_bytes
        self.first = Pane(new_engine(), request, read_ahead)
        self.versus: Versus | None = None
        self._spare_engine: Engine | None = None
        self._spare_since = 0.0

    def __iter__(self) -> Iterator[Pane]:
        yield self.first
        if self.versus:
            yield self.versus.second

    @property
    def is_comparing(self) -> bool:
        """Whether two strategies' results are being read back, a block each paint."""
        return bool(self.versus and self.versus.is_comparing)

    def show(self, request: Request, second: Request | None, of_strategies: bool) -> None:
        """Raises GpuError if there is no room for a second engine."""
        self.first.show(request)
        if second and self.versus:
            self.versus.second.show(second)
            self.versus.is_of_strategies = of_strategies
        elif second:
            engine, self._spare_engine = self._spare_engine or self._new_engine(), None
            self.versus = Versus(self.first, Pane(engine, second, self._read_ahead), of_strategies)
        elif self.versus:
            # Kept with its compiled kernels, since comparisons come and go at a key.
            self._spare_engine, self.versus = self.versus.second.hand_back_engine(), None
            self._spare_since = monotonic()
        total = self._gpu_bytes or self.first.engine.devices.default_budget
        for pane in self:
            pane.budget.given = total // 2 if self.versus else total

    def has_spare_engine(self, unused_s: float) -> bool:
        """Whether a comparison left one at least this long ago. Asking needs no GL context."""
        return bool(self._spare_engine) and monotonic() - self._spare_since >= unused_s

    def close_spare_engine(self) -> None:
        engine, self._spare_engine = self._spare_engine, None
        if engine:
            engine.close()

    @contextmanager
    def loaders_paused(self) -> Iterator[None]:
        with ExitStack() as stack:
            for pane in self:
                stack.enter_context(pane.scheduler.uploader.loader.paused())
            yield

    def has_turn(self, pane: Pane) -> bool:
        """A frame that a worker is timing, and the comparing of results, each run alone."""
        if any(other.is_timing and other.blocking_wait() for other in self if other is not pane):
            return False
        return pane.phase is not Phase.FAILED and not self.is_comparing

    def wait_of(self, working: list[Pane]) -> Wait | None:
        """What blocks the next paint, given the panes that want one."""
        for pane in self:
            if pane.is_timing and (wait := pane.blocking_wait()):
                return wait
        waits = [pane.blocking_wait() for pane in working]
        return Wait.first_of(list(filter(None, waits))) if waits and all(waits) else None

    def have_drawn(self, source: Source) -> bool:
        """Whether the first is on this frame, and each has a picture of its own or has failed."""
        return self.first.source is source and all(
            pane.phase is Phase.FAILED or (pane.picture and pane.picture.key.source is pane.source)
            for pane in self
        )

    def areas(self, width: int, arranged: Arrangement, is_flicked: bool) -> tuple[PaneArea, ...]:
        if self.versus:
            return self.versus.areas(width, arranged, is_flicked)
        return (PaneArea(0, width),)

    def draw(
        self,
        framebuffer: int,
        viewport: Viewport,
        options: DrawOptions,
        arranged: Arrangement,
        is_flicked: bool,
    ) -> None:
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, framebuffer)
        if self.versus:
            self.first.engine.mosaic.clear()
            self.versus.draw(viewport, options, arranged, is_flicked)
        else:
            self.first.fill_screen(viewport, options, framebuffer)

    def close(self) -> None:
        for engine in [pane.hand_back_engine() for pane in self]:
            engine.close()
        self.close_spare_engine()
