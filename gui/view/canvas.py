"""The GL view: it owns the engines' lives, and paints one pane or two under one camera."""

from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QTimer, Signal

from tileloupe.gui.view.camera import Camera
from tileloupe.gui.view.canvas_mouse import CanvasMouse
from tileloupe.gui.view.contrast import Contrast
from tileloupe.gui.view.gl_view import GlView
from tileloupe.gui.view.pane import Pane, Progress, Settings, Status
from tileloupe.gui.view.versus import Layout, Versus
from tileloupe.interop.mosaic import Look
from tileloupe.kernels.chain import Chain
from tileloupe.kernels.cuda.driver import Driver
from tileloupe.kernels.gl.api import GL
from tileloupe.kernels.job import Job
from tileloupe.tiles.display import Display
from tileloupe.tiles.source import Source

_WORKER_POLL_MS = 2


class Canvas(GlView):
    painted = Signal(object, object)
    """Carries the Progress of the first pane and of the second."""
    pointed_at = Signal(object)
    """Carries the (x, y) of the image pixel under the cursor, or None."""

    def __init__(
        self,
        source: Source,
        settings: Settings,
        driver: Driver | None = None,
        gpu_bytes: int | None = None,
    ) -> None:
        super().__init__(driver)
        self.gpu_bytes = gpu_bytes
        self.contrast = Contrast(Display.plain(source.format), is_automatic=False)
        self.source = source
        self.settings = settings
        self.camera = Camera()
        self.camera.show_image(source.width, source.height)
        self.pane: Pane | None = None
        self.versus: Versus | None = None
        self.rival = ""
        """The second pane's strategy, or empty for none."""
        self.versus_layout, self.wipe_share = Layout.WIPE, 0.5
        self._shows_grid = False
        self._drawn_display = self.contrast.display
        self._is_changed = True
        self._next_frame = QTimer(self, singleShot=True)
        self._next_frame.timeout.connect(self._paint_when_ready)
        self._mouse = CanvasMouse(self)

    @property
    def is_settled(self) -> bool:
        """Whether what is on the screen is the whole result of the current settings."""
        if not self.pane or self._is_changed or self._is_comparing:
            return False
        return all(pane.status is Status.SETTLED for pane in self.panes)

    @property
    def panes(self) -> list[Pane]:
        if self.versus:
            return [self.versus.first, self.versus.second]
        return [self.pane] if self.pane else []

    @property
    def _is_comparing(self) -> bool:
        return self.versus is not None and self.versus.is_comparing

    def compare_with(self, strategy: str) -> None:
        self.rival = strategy
        self.refresh()

    def arrange(self, layout: Layout, wipe_share: float | None = None) -> None:
        self.versus_layout = layout
        self.wipe_share = self.wipe_share if wipe_share is None else wipe_share
        self.refresh()

    def show_source(self, source: Source, keeps_view: bool = False) -> None:
        self.source = source
        if not keeps_view:
            self.camera.show_image(source.width, source.height)
        self.refresh()

    def show_display(self, display: Display, is_automatic: bool, keeps_to_view: bool) -> None:
        self.contrast.set(display, is_automatic, keeps_to_view)
        self.change(group=self.source.format.group_with(display.channels))

    def change(self, **changes: Any) -> None:
        self.settings = replace(self.settings, **changes)
        self.refresh()

    def show_grid(self, shown: bool) -> None:
        self._shows_grid = shown
        self.refresh()

    def fit(self) -> None:
        self.camera.fit()
        self.refresh()

    def zoom_to(self, zoom: float, anchor: tuple[float, float] | None = None) -> None:
        self.camera.zoom_to(zoom, anchor)
        self.refresh()

    def refresh(self) -> None:
        self._is_changed = True
        self.update()

    def start_compiling(self, chain: Chain) -> list[Future[bytes]]:
        if self.pane is None:
            return []
        self.makeCurrent()
        return self.pane.engine.start_compiling(Job.whole(self.source, chain))

    def start(self) -> None:
        self.pane = Pane(self.new_engine(), self.source, self.settings)

    def stop(self) -> None:
        self._next_frame.stop()
        panes, self.pane, self.versus = self.panes, None, None
        for pane in panes:
            pane.close()

    def paintGL(self) -> None:
        if self.pane is None:
            return
        self._match_rival(self.pane)
        with ExitStack() as stack:
            for pane in self.panes:
                stack.enter_context(pane.painter.feeder.loader.paused())
            self._paint(self.pane)

    def _paint(self, first: Pane) -> None:
        width, height = self.device_size
        is_split = self.versus and self.versus_layout is Layout.SIDE_BY_SIDE
        self.camera.resize(width // 2 if is_split else width, height)
        viewport = self.camera.viewport
        progress = self._advance(first, self.settings.strategy)
        rival_progress = Progress()
        if self.versus:
            rival_progress = self._advance(self.versus.second, self.rival)
            self.versus.compare_some()
        for pane in self.panes:
            pane.get_ready_to_draw(viewport)
        self.contrast.follow(first)
        # An earlier picture that still stands keeps the channels and contrast that it had.
        if not first.shows_other_pixels:
            self._drawn_display = self.contrast.display
        look = Look(self._drawn_display, self._shows_grid)

        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, self.defaultFramebufferObject())
        first.engine.mosaic.clear()
        if self.versus:
            self.versus.draw(viewport, self.versus_layout, self.wipe_share, look)
        else:
            first.draw(viewport, look)
        self.finish_painting()
        self._is_changed = False
        if self._is_comparing or any(pane.wants_frame for pane in self.panes):
            self._next_frame.start(0)
        self.painted.emit(progress, rival_progress)

    def _match_rival(self, first: Pane) -> None:
        if self.rival and not self.versus:
            self.versus = Versus(first, Pane(self.new_engine(), self.source, self.settings))
        elif self.versus and not self.rival:
            self.versus.second.close()
            self.versus = None

    def _advance(self, pane: Pane, strategy: str) -> Progress:
        if pane.source is not self.source:
            pane.show(self.source)
        pane.gpu_bytes = (self.gpu_bytes or pane.engine.devices.default_budget) // len(self.panes)
        settings = pane.settings = replace(self.settings, strategy=strategy)
        pane.painter.wants_overview = pane is self.pane and self.contrast.wants_overview(pane)
        if not (self._is_changed or self._has_turn(pane)):
            return Progress()
        progress = pane.advance(self.camera.viewport)
        if pane.settings != settings:
            self.settings = replace(self.settings, continuous=pane.settings.continuous)
        return progress

    def _has_turn(self, pane: Pane) -> bool:
        """A race, a frame that a worker is timing, and the badge's check each run alone."""
        others = (other for other in self.panes if other is not pane)
        if any(p.status is Status.RACING or (p.is_timing and p.is_waiting) for p in others):
            return False
        return pane.status is not Status.FAILED and not self._is_comparing

    def _paint_when_ready(self) -> None:
        working = [pane for pane in self.panes if pane.wants_frame]
        is_timing = any(pane.is_timing and pane.is_waiting for pane in working)
        if is_timing or (working and all(pane.is_waiting for pane in working)):
            self._next_frame.start(_WORKER_POLL_MS)
        else:
            self.update()
