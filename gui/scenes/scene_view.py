"""A scene in the lab: its canvas, and the controls above it."""

from collections.abc import Mapping

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QStandardItem, QStandardItemModel
from PySide6.QtWidgets import QCheckBox, QComboBox, QHBoxLayout, QLabel, QVBoxLayout, QWidget

from tileloupe.gui.lab.parts import Remark, choice_box, with_tip
from tileloupe.gui.lab.strategy_menu import NO_RIVAL
from tileloupe.gui.overlays.versus_overlay import VersusOverlay, show_label
from tileloupe.gui.scenes.scene_canvas import RESULT, WITH_BUFFERS, SceneCanvas
from tileloupe.gui.scenes.scene_runner import SceneRunner, SceneStep
from tileloupe.gui.session.comparison import Arrangement, Layout
from tileloupe.gui.text import plain_label
from tileloupe.gui.view.gl_view import AFTER_PAINTING
from tileloupe.interop.scenes.route import summaries
from tileloupe.interop.scenes.scene import NUMPY, Scene
from tileloupe.interop.strategies import AUTO
from tileloupe.kernels.cuda.driver import Driver

_LAYOUT_KEYS: dict[int, Layout] = {
    Qt.Key.Key_W: Layout.WIPE,
    Qt.Key.Key_S: Layout.SIDE_BY_SIDE,
    Qt.Key.Key_D: Layout.DIFFERENCE,
}


class SceneView(QWidget):
    """A scene's canvas with its controls. One serves every scene in turn."""

    progressed = Signal(object)
    """Carries a paint's SceneStep, once the view shows it."""
    timed = Signal(object, object)
    """Carries a FrameTime, and the workload that the frame was of."""
    failed = Signal(str)
    refusals_changed = Signal()
    route_chosen = Signal()
    ab_started = Signal()
    switched = Signal()
    """Another scene, or none, is on show."""

    def __init__(self, driver: Driver | None) -> None:
        super().__init__()
        self.canvas = SceneCanvas(driver)
        self.overlay = VersusOverlay(self.canvas)
        self.refusals: Mapping[str, str] = {}
        self._is_only_preferred = False
        self.route = choice_box("How the data moves between GL and CUDA")
        self.rival = choice_box("A second route to run beside it")
        layouts = (layout.value for layout in _LAYOUT_KEYS.values())
        self.arrangement = choice_box("How the two routes are arranged (W, S, D)", *layouts)
        self.shown = choice_box("The picture or the buffer to look at")
        self.animate = with_tip(QCheckBox("Animate"), "Move, and time every frame")
        self.animate.setChecked(True)
        self.summary, self.status = Remark(), Remark()
        self.captions: dict[str, QLabel] = {}
        self._lay_out()
        self._connect()

    def _lay_out(self) -> None:
        row, layout = QHBoxLayout(), QVBoxLayout(self)
        for widget in (
            *(plain_label("Route"), self.route, plain_label(" A/B"), self.rival, self.arrangement),
            *(plain_label(" Show"), self.shown, self.animate),
        ):
            row.addWidget(widget)
        self.summary.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        row.addWidget(self.summary, 1)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addLayout(row)
        layout.addWidget(self.canvas, 1)
        layout.addWidget(self.status)
        self.setTabOrder(self.animate, self.canvas)

    def _connect(self) -> None:
        canvas = self.canvas
        canvas.could_not_start.connect(self.failed, AFTER_PAINTING)
        canvas.painted.connect(self._on_painted, AFTER_PAINTING)
        self.route.textActivated.connect(self.choose)
        self.rival.textActivated.connect(self.choose_rival)
        self.arrangement.currentTextChanged.connect(
            lambda text: canvas.change(versus_layout=Layout(text))
        )
        self.shown.currentTextChanged.connect(lambda name: canvas.change(shown=name))
        self.overlay.divider.dragged_to.connect(lambda share: canvas.change(wipe_share=share))
        self.animate.toggled.connect(lambda is_on: canvas.change(is_animated=is_on))

    def open(self, scene: type[Scene], favourite: str) -> None:
        self.stop()
        routes = summaries(scene)
        for box, first in ((self.route, AUTO), (self.rival, NO_RIVAL)):
            _offer(box, {first: "", **routes})
        self.shown.clear()
        self.shown.addItems([WITH_BUFFERS, RESULT])
        self.summary.setText(f"{scene.summary}.")
        self.status.setText("Starting…")
        self.prefer(favourite)
        self.choose_rival(NO_RIVAL)
        self.canvas.open(scene)
        self.switched.emit()

    def stop(self) -> None:
        """Free the scene's GPU objects."""
        if self.canvas.runner:
            self.canvas.release()
            self.switched.emit()
        self.canvas.scene, self.refusals = None, {}
        self.overlay.hide()
        while self.captions:
            (caption := self.captions.popitem()[1]).hide()
            caption.deleteLater()

    def prefer(self, route: str) -> None:
        """Choose a remembered route, which gives way to `auto` if it cannot run."""
        self.choose(route if self.route.findText(route) >= 0 else AUTO)
        self._is_only_preferred = True

    def choose(self, route: str) -> None:
        self._is_only_preferred = False
        self.route.setCurrentText(route)
        self.canvas.change(route=route)
        self.route_chosen.emit()

    def choose_rival(self, route: str) -> None:
        self.rival.setCurrentText(route)
        self.arrangement.setVisible(route != NO_RIVAL)
        self.canvas.change(rival="" if route == NO_RIVAL else route)
        if route != NO_RIVAL:
            self.ab_started.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not event.modifiers() and (layout := _LAYOUT_KEYS.get(event.key())):
            self.arrangement.setCurrentText(layout.value)
        else:
            event.ignore()

    def _on_painted(self, step: SceneStep) -> None:
        runner = self.canvas.runner
        if not runner or step.scene is not runner.scene:
            return
        if step.failure and self._is_only_preferred and self.canvas.route in runner.refused:
            self.choose(AUTO)
        if step.failure:
            self.failed.emit(step.failure)
        if runner.refused != self.refusals:
            self.refusals = runner.refused
            for box in (self.route, self.rival):
                _grey_out(box, runner.refused)
            self.refusals_changed.emit()
        for side, (route, frame) in enumerate(zip(step.routes, step.frames, strict=False)):
            self.timed.emit(frame, (runner.scene, route.scene.size))
            self.overlay.note(side, frame, (runner.scene, route.scene.size))
        self._show_routes(runner, step)
        self._show_captions(step)
        self.progressed.emit(step)

    def _show_routes(self, runner: SceneRunner, step: SceneStep) -> None:
        canvas, names = self.canvas, [route.name for route in step.routes]
        if len(names) > 1 and canvas.shown in (WITH_BUFFERS, RESULT):
            arranged = Arrangement(canvas.versus_layout, canvas.wipe_share)
            self.overlay.show_strategies(names, runner.comparison, arranged)
        else:
            self.overlay.hide()
        if not step.routes:
            self.status.setText("Failed." if step.failure else "Compiling…")
            return
        sentences = summaries(runner.scene)
        routes = " ".join(f"{name}: {sentences[name]}." for name in dict.fromkeys(names))
        size = "x".join(map(str, step.routes[0].scene.size))
        where = f"Computed at {size}." if NUMPY in names else f"{size}."
        self.status.setText(f"{routes} {where} Drag to orbit, and turn the wheel to come closer.")

    def _show_captions(self, step: SceneStep) -> None:
        canvas, ratio = self.canvas, self.canvas.devicePixelRatioF()
        for buffer in step.routes[0].scene.intermediates if step.routes else ():
            if buffer.name not in self.captions:
                self.captions[buffer.name] = self.overlay.new_label()
                self.shown.addItem(buffer.name)
        for name, caption in self.captions.items():
            if inset := canvas.insets.get(name):
                show_label(caption, name)
                caption.move(int(inset.x / ratio), int(canvas.height() - inset.bottom / ratio))
            else:
                caption.hide()


def _model_of(box: QComboBox) -> QStandardItemModel:
    model = box.model()
    assert isinstance(model, QStandardItemModel)
    return model


def _offer(box: QComboBox, tips: Mapping[str, str]) -> None:
    """The items are our own, since PySide never learns when Qt deletes one of Qt's making."""
    box.clear()
    for text, tip in tips.items():
        (item := QStandardItem(text)).setToolTip(tip)
        _model_of(box).appendRow(item)


def _grey_out(box: QComboBox, refused: Mapping[str, str]) -> None:
    for index in range(box.count()):
        _model_of(box).item(index).setEnabled(box.itemText(index) not in refused)
