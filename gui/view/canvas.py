"""The GL view: it owns the engines' lives, and paints one pane or two under one camera."""

from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import replace
from time import monotonic
from typing import Any

from PySide6.QtCore import QPointF, QTimer, Signal
from PySide6.QtGui import QOpenGLContext

from tileloupe.gui.errand import Errand
from tileloupe.gui.view.camera import Camera
from tileloupe.gui.view.canvas_mouse import CanvasMouse
from tileloupe.gui.view.contrast import Choice, Contrast, Survey
from tileloupe.gui.view.gl_view import AFTER_PAINTING, GlView
from tileloupe.gui.view.pane import Pane
from tileloupe.gui.view.state import Progress, Settings, Status
from tileloupe.gui.view.versus import Arrangement, Layout, Rival, Side, Versus
from tileloupe.interop.engine import Engine
from tileloupe.interop.mosaic import Look
from tileloupe.kernels.chain import Chain
from tileloupe.kernels.cuda.driver import Driver
from tileloupe.kernels.errors import GpuError
from tileloupe.kernels.gl.api import GL
from tileloupe.kernels.job import Job
from tileloupe.tiles.display import Display
from tileloupe.tiles.source import Source

_WORKER_POLL_MS, _FLICKER_MS = 2, 400
_MORE_EXPECTED_S = 0.5


class Canvas(GlView):
    painted = Signal(object, object)
    """Carries the Progress of the first pane and of the second."""
    pointed_at = Signal(object)
    """Carries the (x, y) of the image pixel under the cursor, or None."""
    refreshed = Signal()
    """Something has changed, and a paint will follow."""
    _presented_in = Signal(object)

    def __init__(
        self,
        source: Source,
        settings: Settings,
        driver: Driver | None = None,
        gpu_bytes: int | None = None,
    ) -> None:
        super().__init__(driver)
        self.gpu_bytes = gpu_bytes
        self.contrast = Contrast(Choice(Display.plain(source.format)))
        self.source = source
        self.settings = settings
        self.camera = Camera()
        self.camera.show_image(source.width, source.height)
        self.pane: Pane | None = None
        self.versus: Versus | None = None
        self._spare_engine: Engine | None = None
        self.rival: Rival | None = None
        self.arrangement = Arrangement()
        self._look = Look(self.contrast.display)
        self._flicker = QTimer(self, interval=_FLICKER_MS)
        self._flicker.timeout.connect(lambda: self.arrange(flicked=not self.arrangement.flicked))
        self._is_changed, self._changed_at = True, monotonic()
        self._next_frame = QTimer(self, singleShot=True)
        self._next_frame.timeout.connect(self._paint_when_ready)
        self._surveying = Errand(self)
        self._surveying.answered.connect(self._end_survey)
        self._surveying.failed.connect(lambda _reason: self._end_survey(None))
        self._mouse = CanvasMouse(self)
        self.cuda_faulted.connect(self.refresh, AFTER_PAINTING)
        self.frameSwapped.connect(self._expect_more)
        self._presented_in.connect(self._take_context_back, AFTER_PAINTING)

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

    @property
    def sides(self) -> list[Side]:
        width = self.camera.viewport.width
        if self.versus:
            return self.versus.sides(width, self.arrangement)
        return [Side(self.pane, 0, width)] if self.pane else []

    @property
    def shows_difference(self) -> bool:
        return bool(self.versus) and self.arrangement.layout is Layout.DIFFERENCE

    def on_screen(self, x: float, y: float, side: Side) -> QPointF:
        """From an image point to the widget's own coordinates."""
        view = self.camera.viewport
        on_device = QPointF((x - view.left) * view.zoom + side.shift, (y - view.top) * view.zoom)
        return on_device / self.devicePixelRatioF()

    def compare_with(self, rival: Rival | None) -> None:
        self.rival = rival
        self.arrange()

    def arrange(self, **changes: Any) -> None:
        self.arrangement = replace(self.arrangement, **changes)
        if not (self.rival and self.arrangement.layout is Layout.FLICKER):
            self._flicker.stop()
        elif not self._flicker.isActive():
            self._flicker.start()
        self.refresh()

    def show_source(self, source: Source, keeps_view: bool = False) -> None:
        self.source = source
        if not keeps_view:
            self.camera.show_image(source.width, source.height)
        self.refresh()

    def show_display(self, choice: Choice) -> None:
        self.contrast.set(choice)
        self.change(group=self.source.format.group_with(choice.display.channels))

    def change(self, **changes: Any) -> None:
        self.settings = replace(self.settings, **changes)
        self.refresh()

    def show_grid(self, shown: bool) -> None:
        self._look = replace(self._look, grid=shown)
        self.refresh()

    def mark_clipping(self, marked: bool) -> None:
        self._look = replace(self._look, marks_clipping=marked)
        self.refresh()

    def fit(self) -> None:
        self.camera.fit()
        self.refresh()

    def zoom_to(self, zoom: float, anchor: tuple[float, float] | None = None) -> None:
        self.camera.zoom_to(zoom, anchor)
        self.refresh()

    def refresh(self) -> None:
        self._is_changed, self._changed_at = True, monotonic()
        # A live frame changes nothing else in the window, and then Qt's own way is the quicker.
        (self.update if self.source.is_live else self.paint_soon)()
        self.refreshed.emit()

    def start_compiling(self, chain: Chain) -> list[Future[bytes]]:
        if self.pane is None:
            return []
        self.makeCurrent()
        return self.pane.engine.start_compiling(Job.whole(self.source, chain))

    def start(self) -> None:
        self.pane = Pane(self.new_engine(), self.source, self.settings)

    def stop(self) -> None:
        self._next_frame.stop()
        self._flicker.stop()
        self._surveying.cancel()
        panes, self.pane, self.versus = self.panes, None, None
        spare, self._spare_engine = self._spare_engine, None
        for engine in (*(pane.hand_back_engine() for pane in panes), *filter(None, [spare])):
            engine.close()

    def paintGL(self) -> None:
        if self.pane is None:
            return
        with ExitStack() as stack:
            stack.enter_context(self.in_turn())
            try:
                self._match_rival(self.pane)
            except GpuError as error:
                self.rival = None
                self.could_not_start.emit(f"The comparison cannot be shown: {error}")
            for pane in self.panes:
                stack.enter_context(pane.painter.feeder.loader.paused())
            self._paint(self.pane)

    def _paint(self, first: Pane) -> None:
        width, height = self.device_size
        is_split = self.versus and self.arrangement.layout is Layout.SIDE_BY_SIDE
        self.camera.resize(width // 2 if is_split else width, height)
        viewport = self.camera.viewport
        self._hand_over(first, Rival())
        if self.versus:
            self._hand_over(self.versus.second, self.versus.rival)
        progress, rival_progress = self._advance(first), Progress()
        if self.versus:
            rival_progress = self._advance(self.versus.second)
            self.versus.compare_some()
            rival_progress = self.versus.second.get_ready_to_draw(viewport, rival_progress)
        progress = first.get_ready_to_draw(viewport, progress)
        self._follow_contrast()
        # An earlier picture that still stands keeps the channels and contrast that it had.
        if not first.shows_other_pixels and self._look.display is not self.contrast.display:
            self._look = replace(self._look, display=self.contrast.display)

        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, self.defaultFramebufferObject())
        if self.versus:
            first.engine.mosaic.clear()
            self.versus.draw(viewport, self.arrangement, self._look)
        else:
            first.fill_screen(viewport, self._look)
        if first.is_watched or not self.source.is_live:
            self.finish_painting()
        self._is_changed = False
        if self._is_comparing or any(pane.wants_frame for pane in self.panes):
            self._next_frame.start(0)
        self.painted.emit(progress, rival_progress)

    def _follow_contrast(self) -> None:
        self.contrast.follow(self.panes, self.camera.viewport.image_region)
        if survey := self.contrast.survey:
            self._surveying.ask(survey, lambda run: survey.carry_out(run.check_in))
        else:
            self._surveying.cancel()

    def _end_survey(self, survey: Survey | None) -> None:
        before = self.contrast.display
        self.contrast.end_survey(survey)
        if self.contrast.display is not before:
            self.refresh()

    def _match_rival(self, first: Pane) -> None:
        if self.rival and self.versus:
            self.versus.rival = self.rival
        elif self.rival:
            engine, self._spare_engine = self._spare_engine or self.new_engine(), None
            second = Pane(engine, self.source, self.settings)
            self.versus = Versus(first, second, self.rival)
        elif self.versus:
            # Kept with its compiled kernels, since comparisons come and go at a key.
            self._spare_engine, self.versus = self.versus.second.hand_back_engine(), None

    def _hand_over(self, pane: Pane, own: Rival) -> None:
        if pane.source is not (source := own.source or self.source):
            pane.show(source)
        pane.budget.given = (self.gpu_bytes or pane.engine.devices.default_budget) // len(
            self.panes
        )
        pane.settings = replace(
            self.settings,
            strategy=own.strategy or self.settings.strategy,
            chain=self.settings.chain if own.chain is None else own.chain,
        )

    def _advance(self, pane: Pane) -> Progress:
        settings = pane.settings
        pane.painter.wants_overview = self.contrast.wants_overview(self.panes)
        if not (self._is_changed or self._has_turn(pane)):
            return Progress()
        progress = pane.advance(self.camera.viewport)
        if pane.settings != settings:
            self.settings = replace(self.settings, continuous=pane.settings.continuous)
            if pane is self.pane:
                self.settings = replace(self.settings, strategy=pane.settings.strategy)
            elif self.rival and self.rival.strategy not in (None, pane.settings.strategy):
                self.rival = None
        return progress

    def _has_turn(self, pane: Pane) -> bool:
        """A race, a frame that a worker is timing, and the badge's check each run alone."""
        others = (other for other in self.panes if other is not pane)
        if any(p.status is Status.RACING or (p.is_timing and p.is_waiting) for p in others):
            return False
        return pane.status is not Status.FAILED and not self._is_comparing

    def _expect_more(self) -> None:
        """Qt presents in another context. Switch back before the next change has to wait for it.

        Live frames may leave no idle time, and then the early switch only lowers their rate.
        """
        if monotonic() < self._changed_at + _MORE_EXPECTED_S and not self.source.is_live:
            self._presented_in.emit(QOpenGLContext.currentContext())

    def _take_context_back(self, presenting: QOpenGLContext | None) -> None:
        if self.pane and QOpenGLContext.currentContext() is presenting:  # Not the caller's own.
            self.makeCurrent()

    def _paint_when_ready(self) -> None:
        working = [pane for pane in self.panes if pane.wants_frame]
        is_timing = any(pane.is_timing and pane.is_waiting for pane in working)
        if is_timing or (working and all(pane.is_waiting for pane in working)):
            self._next_frame.start(_WORKER_POLL_MS)
        else:
            self.update()
