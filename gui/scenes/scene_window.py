"""A scene's window. It only wires its parts together."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import QComboBox, QLabel, QMainWindow

from tileloupe.gui.actions import command, fill
from tileloupe.gui.compare.layouts import layout_actions
from tileloupe.gui.lab.chart_dock import ChartDock
from tileloupe.gui.lab.lab_choices import SceneChoices
from tileloupe.gui.lab.strategy_menu import NO_RIVAL, StrategyMenu
from tileloupe.gui.notice import NoticeBar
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


class SceneWindow(QMainWindow):
    """A scene's window. It only wires its parts together."""

    progressed = Signal(object)
    """Carries a paint's SceneStep, once the window shows it."""

    def __init__(self, scene: type[Scene], route: str = AUTO, driver: Driver | None = None) -> None:
        super().__init__()
        self.setWindowTitle(f"{scene.name} - tileloupe")
        self.canvas = SceneCanvas(scene, route, driver)
        self.chart_dock = ChartDock(self.canvas, SceneChoices(scene))
        self.timeline, self.overlay = self.chart_dock.timeline, VersusOverlay(self.canvas)
        self.route_menu = StrategyMenu(
            "&Route", {AUTO: "The best that runs here"} | summaries(scene), route, self
        )
        self.rival_menu = StrategyMenu(
            "&A/B", {NO_RIVAL: "Show one route"} | summaries(scene), NO_RIVAL, self
        )
        self.shown = QComboBox(sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.shown.addItems([WITH_BUFFERS, RESULT])
        self.notice, self.status = NoticeBar(self), plain_label()
        self.captions: dict[str, QLabel] = {}
        self._lay_out(scene)
        self._connect()

    def _lay_out(self, scene: type[Scene]) -> None:
        timeline, bar = self.timeline, self.menuBar()
        timeline.continuous.setText("Animate")
        timeline.continuous.setToolTip("Let the scene move, and time every frame (C)")
        timeline.continuous.setChecked(True)
        timeline.race.setToolTip("Time every route in turn (R)")
        close = command(self, "&Close", "Ctrl+W Ctrl+Q", "Close the scene", self.close)
        fill(bar.addMenu("&File"), [close])
        lab = command(self, "Run the &lab", "Ctrl+R", "Race offscreen", self.chart_dock.run_lab)
        chart = self.chart_dock.toggleViewAction()
        fill(self.route_menu, [timeline.continuous, timeline.race, lab, chart])
        layouts = layout_actions(
            self,
            lambda layout: self.canvas.change(versus_layout=layout),
            (Layout.WIPE, Layout.SIDE_BY_SIDE, Layout.DIFFERENCE),
        )
        fill(self.rival_menu, layouts.values())
        toolbar = self.addToolBar("Toolbar")
        toolbar.setMovable(False)
        for title, menu in (("Route", self.route_menu), ("Versus", self.rival_menu)):
            bar.addMenu(menu)
            toolbar.addWidget(menu.picker(title))
        toolbar.addWidget(self.shown)
        toolbar.addWidget(plain_label("  Drag to orbit, and turn the wheel to come closer"))
        self.addToolBarBreak()
        self.setCentralWidget(self.canvas)
        self.addDockWidget(Qt.DockWidgetArea.BottomDockWidgetArea, self.chart_dock)
        self.status.setMinimumWidth(1)
        self.statusBar().addWidget(plain_label(scene.summary), 1)
        self.statusBar().addPermanentWidget(self.status)
        screen = self.screen().availableSize()
        self.resize(min(1280, screen.width()), min(900, screen.height() - 40))
        self.resizeDocks([self.chart_dock], [240], Qt.Orientation.Vertical)
        self.canvas.setFocus()

    def _connect(self) -> None:
        canvas = self.canvas
        canvas.could_not_start.connect(self.notice.report, AFTER_PAINTING)
        canvas.painted.connect(self._on_painted, AFTER_PAINTING)
        for menu in (self.route_menu, self.rival_menu):
            menu.chosen.connect(self.notice.hide)
        self.route_menu.chosen.connect(lambda name: canvas.change(route=name))
        self.rival_menu.chosen.connect(
            lambda name: canvas.change(rival="" if name == NO_RIVAL else name)
        )
        self.shown.currentTextChanged.connect(lambda name: canvas.change(shown=name))
        self.overlay.divider.dragged_to.connect(lambda share: canvas.change(wipe_share=share))
        self.timeline.continuous.toggled.connect(lambda on: canvas.change(is_animated=on))
        self.timeline.race.triggered.connect(self._on_race_switched)
        self.chart_dock.lab.busy.connect(self._on_lab_busy)
        self.chart_dock.lab.failed.connect(self.notice.report)

    def _on_race_switched(self, on: bool) -> None:
        if runner := self.canvas.runner:
            runner.race = None
            if on:
                self.timeline.log.clear()
                runner.start_race()
            self.canvas.update()

    def _on_lab_busy(self, is_busy: bool) -> None:
        """The window's own timed frames would disturb the lab's."""
        self._on_race_switched(False)
        self.timeline.continuous.setChecked(not is_busy)
        for switch in (self.timeline.continuous, self.timeline.race):
            switch.setEnabled(not is_busy)

    def _on_painted(self, step: SceneStep) -> None:
        if not (runner := self.canvas.runner):
            return
        if step.failure:
            self.notice.report(step.failure)
        for menu in (self.route_menu, self.rival_menu):
            menu.grey_out(runner.refused)
        self.timeline.race.setChecked(runner.race is not None)
        for side, (route, frame) in enumerate(zip(step.routes, step.frames, strict=False)):
            self.timeline.add(frame, route.scene.size)
            self.overlay.note(side, frame, route.scene.size)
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
        if step.routes:
            size, is_reference = "x".join(map(str, step.routes[0].scene.size)), NUMPY in names
            remark = (
                f", the NumPy reference at reduced size ({size}),"
                if is_reference
                else f" at {size}"
            )
            self.status.setText(
                f"{' and '.join(names)}{remark} on {runner.engine.devices.renderer.name}"
            )
        else:
            self.status.setText("failed" if step.failure else "compiling")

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

    def closeEvent(self, event: QCloseEvent) -> None:
        self.canvas.release()
        super().closeEvent(event)
