"""The GL view of a scene, with its orbit camera."""

from dataclasses import replace
from time import perf_counter

from PySide6.QtCore import QPointF, Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QWheelEvent

from tileloupe.gui.scenes.scene_runner import SceneRunner, SceneStep
from tileloupe.gui.session.comparison import Layout
from tileloupe.gui.task import Notifier
from tileloupe.gui.view.gl_view import GlView
from tileloupe.interop.scenes.moment import Moment
from tileloupe.interop.scenes.presenter import ScenePresenter
from tileloupe.interop.scenes.route import Route
from tileloupe.interop.scenes.scene import Scene
from tileloupe.interop.strategies import AUTO
from tileloupe.kernels.cuda.driver import Driver
from tileloupe.kernels.gl.api import GL
from tileloupe.tiles.grid import Rect

WITH_BUFFERS, RESULT = "Result and buffers", "Result"
_RADIANS_A_PIXEL, _CLOSER_A_NOTCH = 0.008, 1.1
_LONGEST_STEP_S = 0.25
_INSET_SHARE, _MARGIN = 0.2, 8
_KEY_TURNS: dict[int, tuple[float, float]] = {
    Qt.Key.Key_Left: (0.1, 0),
    Qt.Key.Key_Right: (-0.1, 0),
    Qt.Key.Key_Up: (0, -0.1),
    Qt.Key.Key_Down: (0, 0.1),
}


class SceneCanvas(GlView):
    """The GL view of a scene, with its orbit camera."""

    painted = Signal(object)
    """Carries a SceneStep."""

    def __init__(self, driver: Driver | None) -> None:
        super().__init__(driver)
        self.setAccessibleName("The scene")
        self.scene: type[Scene] | None = None
        self.route, self.rival = AUTO, ""
        self.moment, self.is_animated, self.shown = Moment(), True, WITH_BUFFERS
        self.versus_layout, self.wipe_share = Layout.WIPE, 0.5
        self.runner: SceneRunner | None = None
        self.insets: dict[str, Rect] = {}
        """Where each buffer was drawn, in device pixels from the bottom left."""
        self._presenter: ScenePresenter | None = None
        self._dragged_from = QPointF()
        self._ticked_at = perf_counter()
        self._next_frame = QTimer(self, singleShot=True)
        self._next_frame.timeout.connect(self.update)
        self._compiled = Notifier(self)
        self._compiled.notified.connect(self.update)

    def change(self, **changes: object) -> None:
        for name, value in changes.items():
            setattr(self, name, value)
        self._ticked_at = perf_counter()
        self.update()

    def open(self, scene: type[Scene]) -> None:
        self.scene, self.moment = scene, Moment()
        if self.isValid():
            self.release()  # It may have started with no scene.
            self.resume()

    def start(self) -> None:
        if self.scene:
            self.runner = SceneRunner(self.new_engine(), self.scene)
            self._presenter = ScenePresenter()

    def stop(self) -> None:
        self._next_frame.stop()
        if self._presenter and self.runner:
            self._presenter.close()
            self.runner.close()
        self.runner = self._presenter = None

    def paintGL(self) -> None:
        self.start_painting()
        if self.runner and self._presenter:
            with self.in_turn():
                self._paint(self.runner, self._presenter)

    def _paint(self, runner: SceneRunner, presenter: ScenePresenter) -> None:
        (width, height), now = self.device_size, perf_counter()
        if self.is_animated:
            elapsed = min(now - self._ticked_at, _LONGEST_STEP_S)
            self.moment = replace(self.moment, seconds=self.moment.seconds + elapsed)
        self._ticked_at = now
        is_split = self.rival and self.versus_layout is Layout.SIDE_BY_SIDE
        box = Rect(0, 0, width // 2 if is_split else width, height)
        step = runner.advance(list(filter(None, (self.route, self.rival))), box[2:], self.moment)
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, self.defaultFramebufferObject())
        runner.engine.mosaic.clear()
        self.insets = {}
        if step.routes:
            self._draw(presenter, step.routes, box)
        self.finish_painting()
        if step.awaited:
            self._compiled.notify_when_done(step.awaited)
        elif self._goes_on(runner, step):
            self._next_frame.start(0)
        self.painted.emit(step)

    def _goes_on(self, runner: SceneRunner, step: SceneStep) -> bool:
        if step.failure:  # A named route never falls back.
            return self.route == AUTO and not self.rival and step.failure in runner.refused.values()
        return self.is_animated

    def _draw(self, presenter: ScenePresenter, routes: list[Route], box: Rect) -> None:
        first, buffers = (
            routes[0].scene,
            {each.name: each for each in routes[0].scene.intermediates},
        )
        if self.shown in buffers:
            presenter.show_buffer(buffers[self.shown], box)
        elif len(routes) > 1 and self.versus_layout is Layout.DIFFERENCE:
            presenter.show(first.picture, box, minus=routes[1].scene.picture)
        else:
            presenter.show(first.picture, box)
            if len(routes) > 1:
                self._draw_rival(presenter, routes[1].scene, box)
        width, height = (int(side * _INSET_SHARE) for side in box[2:])
        for place, buffer in enumerate(buffers.values() if self.shown == WITH_BUFFERS else ()):
            inset = Rect(_MARGIN, _MARGIN + place * (height + _MARGIN), width, height)
            presenter.show_buffer(buffer, inset)
            self.insets[buffer.name] = inset

    def _draw_rival(self, presenter: ScenePresenter, scene: Scene, box: Rect) -> None:
        if self.versus_layout is Layout.SIDE_BY_SIDE:
            presenter.show(scene.picture, box.moved(box.width, 0))
            return
        edge = round(box.width * self.wipe_share)
        GL.glEnable(GL.GL_SCISSOR_TEST)
        GL.glScissor(edge, 0, box.width - edge, box.height)
        presenter.show(scene.picture, box)
        GL.glDisable(GL.GL_SCISSOR_TEST)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._dragged_from = event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton:
            turn, self._dragged_from = (
                (event.position() - self._dragged_from) * _RADIANS_A_PIXEL,
                event.position(),
            )
            self.moment = self.moment.orbited(-turn.x(), turn.y())
            self.update()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if turn := _KEY_TURNS.get(event.key()):
            self.moment = self.moment.orbited(*turn)
            self.update()
        else:
            event.ignore()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.moment = self.moment.orbited(0, 0, _CLOSER_A_NOTCH ** (event.angleDelta().y() / 120))
        self.update()
