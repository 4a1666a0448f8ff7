"""The widget that paints a session, and reports what it finds as its status."""

import math
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from functools import lru_cache
from operator import attrgetter
from time import perf_counter

from PySide6.QtCore import QObject, QPointF, Qt, QTimer, Signal
from PySide6.QtGui import QOpenGLContext

from tileloupe.gui.pipeline.count import Count
from tileloupe.gui.pipeline.pane import Pane, Phase, Progress
from tileloupe.gui.pipeline.panes import Panes
from tileloupe.gui.pipeline.read_ahead import ReadAhead
from tileloupe.gui.pipeline.readings import Readings
from tileloupe.gui.pipeline.request import Request
from tileloupe.gui.pipeline.status import ShownImage, Status, after_replay, with_findings
from tileloupe.gui.pipeline.versus import PaneArea
from tileloupe.gui.session.camera import Camera, View
from tileloupe.gui.session.comparison import Layout
from tileloupe.gui.session.second_pane import shares_display_with
from tileloupe.gui.session.store import SessionStore
from tileloupe.gui.session.watched import Watched
from tileloupe.gui.task import Notifier
from tileloupe.gui.view.contrasts import PaneContrasts
from tileloupe.gui.view.gl_view import AFTER_PAINTING, GlView
from tileloupe.gui.view.outlines import ViewOutlines
from tileloupe.gui.view.sources import FrameSources
from tileloupe.interop.render.mosaic import DrawOptions
from tileloupe.kernels.chain.steps import Chain
from tileloupe.kernels.cuda.driver import Driver
from tileloupe.kernels.errors import GpuError
from tileloupe.kernels.evaluate.job import Job
from tileloupe.tiles.source import Source

_FLICKER_MS = 400
_MORE_EXPECTED_S = 0.5
FIRST_GAIN = 10.0
_NO_STEP = Progress()

_camera = lru_cache(maxsize=4)(Camera)


# The parts of a session that the canvas paints. A change in the first may be only a replay.
_frame_and_chain = attrgetter("staging")
_painted_part = attrgetter(
    *(
        "cursor.series_id",
        "shown.stage",
        "displays",
        "view",
        "strategy",
        "reference",
        "arrangement",
    ),
    *("shows_grid", "marks_clipping", "plays_fast"),
    *("counts_objects", "fills_objects", "selected_object"),
)


class Canvas(GlView):
    """The view of the session's image. It paints whenever its panes have a step to take.

    Painting never edits the session. What it finds out is published in `status`, after the paint.
    """

    painted = Signal(object, object)
    """Carries the Progress of the first pane and of the second. Views watch `status` instead."""
    failed = Signal(str)
    timed = Signal(int, object, object)
    """Carries a pane's number, a FrameTime, and the workload that the frame was of."""
    _presented_in = Signal(object)

    def __init__(
        self,
        store: SessionStore,
        driver: Driver | None = None,
        gpu_bytes: int | None = None,
        new_sources: Callable[[SessionStore, QObject], FrameSources] = FrameSources,
    ) -> None:
        super().__init__(driver)
        # A replay leaves the background as it is.
        self.setUpdateBehavior(self.UpdateBehavior.PartialUpdate)
        self.store, self._gpu_bytes = store, gpu_bytes
        self.panes: Panes | None = None
        self.sources = new_sources(store, self)
        self.outlines = ViewOutlines(self)
        self._contrasts = PaneContrasts(store.session, self)
        self._contrast = self._contrasts.first
        self.options = DrawOptions(self._contrast.display, amplification=FIRST_GAIN)
        self._screen = 1, 1
        self._is_continuous = self._is_flicked = self._is_reference_refused = False
        self._is_changed, self._changed_at = True, perf_counter()
        self._may_replay = False
        """Whether the frame and the chain are all that may have changed since a settled paint."""
        self.times_every_frame = False
        """Timing costs a repeated frame three waits for GL, so only a sample is timed otherwise."""
        self.read_ahead = ReadAhead()
        self.status = Watched(self._status_without_panes())

        self._flicker = QTimer(self, interval=_FLICKER_MS)
        self._flicker.timeout.connect(self._flick)
        self._next_frame = QTimer(self, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        self._next_frame.timeout.connect(self._paint_when_ready)
        self._worker_done = Notifier(self)
        self._worker_done.notified.connect(self._paint_when_ready)
        self._contrasts.surveyed.connect(self._take_news)
        self.outlines.changed.connect(self._take_news, AFTER_PAINTING)
        self.outlines.failed.connect(self.failed, AFTER_PAINTING)
        self.sources.improved.connect(self._on_pyramid_improved)
        self.sources.failed.connect(self.failed)
        self.painted.connect(self._publish, AFTER_PAINTING)
        self.cuda_faulted.connect(self.refresh, AFTER_PAINTING)
        self.frameSwapped.connect(self._expect_more)
        # Qt also makes a new framebuffer for a screen of another scale, and calls no resizeGL then.
        self.aboutToResize.connect(self._forget_framebuffer)
        self._presented_in.connect(self._take_context_back, AFTER_PAINTING)
        store.watch(attrgetter("reference"), self._try_reference_again)
        store.watch(_painted_part, self._follow_session)
        store.watch(_frame_and_chain, self._follow_frame_and_chain)
        store.watch(attrgetter("object_query"), self._follow_objects)

    @property
    def source(self) -> Source:
        return self.store.session.shown.source

    @property
    def pane(self) -> Pane | None:
        return self.panes.first if self.panes else None

    @property
    def camera(self) -> Camera:
        source = self.source
        return _camera(self.store.session.view, self._screen, (source.width, source.height))

    @property
    def is_settled(self) -> bool:
        """Whether the screen has the whole result of the current session."""
        if not self.panes or self._is_changed or self.panes.is_comparing:
            return False
        return self.outlines.is_complete and all(p.phase is Phase.SETTLED for p in self.panes)

    def on_screen(self, x: float, y: float, area: PaneArea) -> QPointF:
        """From an image point to the widget's own coordinates."""
        view = self.camera.viewport
        on_device = QPointF((x - view.left) * view.zoom + area.shift, (y - view.top) * view.zoom)
        return on_device / self.devicePixelRatioF()

    def show_view(self, view: View) -> None:
        self.store.set(replace(self.store.session, view=view))

    def fit(self) -> None:
        self.show_view(View())

    def pan(self, across: float, down: float) -> None:
        self.show_view(self.camera.panned(across, down))

    def zoom_to(self, zoom: float, anchor: tuple[float, float] | None = None) -> None:
        self.show_view(self.camera.zoomed_to(zoom, anchor))

    def show_difference_with(self, gain: float, scales_alpha: bool | None) -> None:
        """Both follow from the comparison's figures. None says that those are not known yet."""
        scales_alpha = self.options.scales_alpha if scales_alpha is None else scales_alpha
        if (gain, scales_alpha) != (self.options.amplification, self.options.scales_alpha):
            self.options = replace(self.options, amplification=gain, scales_alpha=scales_alpha)
            self.refresh()

    def show_count(self, count: Count | None) -> None:
        """Its objects are then outlined, in place of a preview's."""
        self.outlines.count = count
        self._follow_objects()

    def set_continuous(self, is_on: bool) -> None:
        """Compute every visible tile again in each frame, for as long as that is affordable."""
        if is_on != self._is_continuous:
            self._is_continuous = is_on
            self.refresh()

    def start_compiling(self, chain: Chain) -> list[Future[bytes]]:
        if not self.panes:
            return []
        self.makeCurrent()
        return self.panes.first.engine.start_compiling(Job.whole(self.source, chain))

    def refresh(self) -> None:
        """Paint again, and tell the overlays first, so that both are presented together."""
        self._may_replay = False
        self._ask_for_paint(self.source)
        known = self.status.value if self.panes else self._status_without_panes()
        self.status.set(self._with_own_state(known))

    def _ask_for_paint(self, source: Source) -> None:
        self._is_changed, self._changed_at = True, perf_counter()
        # A live frame changes nothing else in the window, and then Qt's own way is the quicker.
        (self.update if source.is_live else self.paint_soon)()

    def _follow_frame_and_chain(self) -> None:
        session = self.store.value
        source = session.shown.source
        self._contrast.follow_session(session)
        if self._may_replay and self.panes:
            self._ask_for_paint(source)
            is_drawn = self.panes.first.request.source is source
            self.status.set(replace(self.status.value, is_settled=False, is_drawn=is_drawn))
        else:
            self.refresh()

    def _follow_session(self) -> None:
        session = self.store.session
        self._contrast.follow_session(session)
        self.options = replace(
            self.options, grid=session.shows_grid, marks_clipping=session.marks_clipping
        )
        if not (session.reference and session.arrangement.layout is Layout.FLICKER):
            self._flicker.stop()
        elif not self._flicker.isActive():
            self._flicker.start()
        self.refresh()

    def _follow_objects(self) -> None:
        """The picture stays as it is until there are new outlines."""
        if self.panes:
            earlier = self.outlines.patch
            self.outlines.follow(self.store.session, self.camera.viewport, may_wait=True)
            self._take_news(self.outlines.patch is not earlier)

    def _try_reference_again(self) -> None:
        self._is_reference_refused = False

    def _flick(self) -> None:
        self._is_flicked = not self._is_flicked
        self.refresh()

    def _on_pyramid_improved(self) -> None:
        self.outlines.look_again()
        if not self.panes or any(pane.phase is not Phase.FAILED for pane in self.panes):
            self.refresh()

    @property
    def _rival_strategy(self) -> str | None:
        reference = self.store.session.reference
        return reference.strategy if reference and not self._is_reference_refused else None

    def start(self) -> None:
        self.panes = Panes(
            self.new_engine, Request.of(self.store.session), self.read_ahead, self._gpu_bytes
        )
        self._is_changed, self._may_replay = True, False

    def stop(self) -> None:
        self._next_frame.stop()
        self._flicker.stop()
        self._contrasts.cancel()
        self.sources.keep_working_on((), ())
        self.read_ahead.clear()
        self.outlines.close()
        panes, self.panes = self.panes, None
        if panes:
            panes.close()

    def _forget_framebuffer(self) -> None:
        self._may_replay = False

    def paintGL(self) -> None:
        if not (panes := self.panes):
            return
        self.start_painting()
        with self.in_turn():
            replayed = self._replay(panes.first)
            steps = [replayed] if replayed else self._paint(panes)
            self.finish_painting(waits=self.times_every_frame or bool(steps[0].timing))
        self._is_changed = False
        if not replayed and (panes.is_comparing or self._working(panes)):
            self._next_frame.start(0)
        self.painted.emit(*[*steps, _NO_STEP][:2])

    def _replay(self, pane: Pane) -> Progress | None:
        session = self.store.value
        shown, filters, refusal = session.staging
        if refusal or not (self._may_replay and self._is_changed):
            return None
        pane.is_watched = self.times_every_frame
        return (
            pane.replay(shown.source, filters)
            if self._contrast.suits(session.cursor.source)
            else None
        )

    def _paint(self, panes: Panes) -> list[Progress]:
        session = self.store.session
        self._contrast.follow_session(session)  # Qt may paint before our watchers have been told.
        second = None if self._is_reference_refused else self.sources.second_session
        shares_display = not second or shares_display_with(session, second)
        self._contrasts.follow_second(second, shares_display)
        other = Request.of(second, session.display if shares_display else None) if second else None
        try:
            panes.show(Request.of(session), other, of_strategies=bool(self._rival_strategy))
        except GpuError as error:
            self._is_reference_refused = True
            self.could_not_start.emit(f"The comparison cannot be shown: {error}")
        cursors = [each.shown for each in (session, second) if each]
        self.sources.keep_working_on(cursors, [pane.source for pane in panes])
        with panes.loaders_paused():
            steps = self._take_steps(panes)
            self.outlines.follow(session, self.camera.viewport)
            self._draw(panes)
        is_busy = session.reference or session.counts_objects or self._is_continuous
        self._may_replay = panes.first.phase is Phase.SETTLED and not is_busy
        return steps

    def _take_steps(self, panes: Panes) -> list[Progress]:
        width, height = self.device_size
        is_split = panes.versus and self.store.session.arrangement.layout is Layout.SIDE_BY_SIDE
        self._screen = max(width // 2 if is_split else width, 1), max(height, 1)
        steps = [self._take_step(panes, pane) for pane in panes]
        if panes.versus:
            panes.versus.compare_some(rechecks=self._is_continuous)
            if self._rival_strategy not in (None, panes.versus.second.strategy_name):
                self._is_reference_refused = True  # It has been lost with CUDA.
        failures = [pane.get_ready_to_draw(self.camera.viewport) for pane in panes]
        return [
            replace(step, failure=failure) if failure else step
            for step, failure in zip(steps, failures, strict=True)
        ]

    def _take_step(self, panes: Panes, pane: Pane) -> Progress:
        viewport = self.camera.viewport
        pane.is_watched = self.times_every_frame
        pane.scheduler.wants_overview = self._contrasts.wants_overview(panes)
        if not (self._is_changed or panes.has_turn(pane)):
            return Progress()
        step = pane.advance(viewport, self._is_continuous)
        if step.is_declined:
            self._is_continuous = False
            return Progress(failure=f"A/B has paused: {step.failure}")
        return step

    def _draw(self, panes: Panes) -> None:
        viewport, contrast = self.camera.viewport, self._contrast
        self._contrasts.follow_panes(panes, viewport.image_region)
        # An earlier picture that still stands keeps the channels and contrast that it had.
        if not panes.first.shows_other_pixels and self.options.display is not contrast.display:
            self.options = replace(self.options, display=contrast.display)
        framebuffer, arranged = self.defaultFramebufferObject(), self.store.session.arrangement
        panes.draw(framebuffer, viewport, self.options, arranged, self._is_flicked)
        areas = panes.areas(viewport.width, arranged, self._is_flicked)
        self.outlines.draw(self.store.session, viewport, areas, self.devicePixelRatioF())

    def _take_news(self, changes_picture: bool) -> None:
        if changes_picture:
            self.refresh()
        else:
            self.status.set(self._with_own_state(self.status.value))

    def _working(self, panes: Panes) -> list[Pane]:
        """Those that want another step."""
        going_on = (Phase.WORKING, Phase.SETTLED) if self._is_continuous else (Phase.WORKING,)
        return [pane for pane in panes if pane.phase in going_on]

    def _paint_when_ready(self) -> None:
        if not self.panes:
            return
        working = self._working(self.panes)
        if wait := self.panes.wait_of(working):
            self._worker_done.notify_when_done(wait.futures)
            if wait.until is not None:
                self._next_frame.start(math.ceil(1000 * max(wait.until - perf_counter(), 0)))
        elif working or self.panes.is_comparing:
            self.update()

    def _status_without_panes(self) -> Status:
        readings = Readings.of(self.source.origin)
        return Status(
            readings, self._contrast.found, self.camera.viewport, ShownImage.of(self.source)
        )

    def _with_own_state(self, status: Status) -> Status:
        """With the parts that are known before a paint."""
        viewport, arranged, panes = self.camera.viewport, self.store.session.arrangement, self.panes
        return replace(
            status,
            contrast=self._contrast.found,
            viewport=viewport,
            image=ShownImage.of(self.source),
            areas=panes.areas(viewport.width, arranged, self._is_flicked) if panes else (),
            is_flicked=self._is_flicked,
            rival_strategy=self._rival_strategy,
            is_settled=self.is_settled,
            is_drawn=bool(panes and panes.have_drawn(self.source)),
            is_continuous=self._is_continuous,
            outline_preview=self.outlines.preview,
        )

    def _publish(self, *steps: Progress) -> None:
        if not (panes := self.panes):
            return
        for number, step in enumerate(steps):
            if step.timing and step.job:
                self.timed.emit(number, step.timing, step.job.workload)
        if steps[0].is_replay and self._may_replay:
            is_drawn = panes.first.request.source is self.store.value.shown.source
            self.status.set(
                after_replay(self.status.value, panes.first, not self._is_changed, is_drawn)
            )
            return
        self.status.set(self._with_own_state(with_findings(self.status.value, panes)))
        if failure := next((step.failure for step in steps if step.failure), ""):
            self.failed.emit(failure)

    def _expect_more(self) -> None:
        """Qt presents in another context. Switch back before the next change has to wait for it.

        If that change is there already, the early switch would only lower the frame rate.
        """
        if perf_counter() < self._changed_at + _MORE_EXPECTED_S:
            self._presented_in.emit(QOpenGLContext.currentContext())

    def _take_context_back(self, presenting: QOpenGLContext | None) -> None:
        is_idle = self.panes and not self._is_changed
        if is_idle and QOpenGLContext.currentContext() is presenting:  # Not the caller's own.
            self.makeCurrent()
