"""The main window. It only wires its parts together."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QFileDialog, QMainWindow

from tileloupe.gui.files.image_actions import ImageActions
from tileloupe.gui.files.image_bar import ImageBar
from tileloupe.gui.files.opener import Opener
from tileloupe.gui.files.showing import Showing
from tileloupe.gui.filters.chain_dock import ChainDock
from tileloupe.gui.filters.chain_files import ChainFiles
from tileloupe.gui.filters.kernel_files import KernelFiles
from tileloupe.gui.history import History
from tileloupe.gui.lab.chart_dock import ChartDock
from tileloupe.gui.lab.lab_choices import StrategyChoices
from tileloupe.gui.lab.strategy_menu import NO_RIVAL, STRATEGY_SUMMARIES, StrategyMenu
from tileloupe.gui.menus import build_menus
from tileloupe.gui.notice import NoticeBar
from tileloupe.gui.overlays.preview_mark import PreviewMark
from tileloupe.gui.overlays.versus_overlay import VersusOverlay
from tileloupe.gui.scenes.scene_window import SceneWindow
from tileloupe.gui.status_bar import StatusBar
from tileloupe.gui.view.canvas import Canvas
from tileloupe.gui.view.pane import Progress, Settings, Status
from tileloupe.gui.view.versus import Layout
from tileloupe.interop.scenes.scene import Scene
from tileloupe.interop.strategies import AUTO
from tileloupe.kernels.cuda.driver import Driver
from tileloupe.kernels.declaration import Filter
from tileloupe.kernels.filters import FILTERS
from tileloupe.kernels.image_info import ImageInfo
from tileloupe.kernels.syntax import Catalog
from tileloupe.tiles.image import ImageFile
from tileloupe.tiles.limits import Limits
from tileloupe.tiles.readers import ENDINGS
from tileloupe.tiles.source import Source

_FILE_TYPES = f"Images ({' '.join(f'*.{e} *.{e.upper()}' for e in ENDINGS)});;All (*)"
# Canvas signals are sent while it paints, when the window's layout must not change.
_AFTER_PAINTING = Qt.ConnectionType.QueuedConnection


class MainWindow(QMainWindow):
    progressed = Signal(object)
    """Carries a paint's Progress, once the docks and the status bar show it."""
    closed = Signal()

    def __init__(
        self,
        image: ImageFile | Source,
        settings: Settings,
        paths: Sequence[Path] = (),
        catalog: Catalog = FILTERS,
        driver: Driver | None = None,
        limits: Limits | None = None,
    ) -> None:
        super().__init__()
        limits = limits or Limits.from_environment()
        self.showing = Showing(image, self)
        source = self.showing.source
        self.canvas = Canvas(source, settings, driver, limits.gpu_cache)
        self.opener = Opener(self.showing.file, paths, limits, self)
        info = ImageInfo(source.format, source.width, source.height)
        self.history = History()
        self.chain_dock = ChainDock(settings.chain, info, catalog, self.history)
        self.kernels = KernelFiles(catalog, self.canvas.start_compiling, self)
        self.chain_files = ChainFiles(self.chain_dock, self.kernels)
        self.chart_dock = ChartDock(
            self.canvas,
            StrategyChoices(self.canvas),
            lambda: any(pane.is_timing for pane in self.canvas.panes),
        )
        self.timeline = self.chart_dock.timeline
        self.overlay = VersusOverlay(self.canvas)
        best = {AUTO: "The best that runs here"} | STRATEGY_SUMMARIES
        alone = {NO_RIVAL: "Show one strategy"} | STRATEGY_SUMMARIES
        self.strategy_menu = StrategyMenu("&Strategy", best, settings.strategy, self)
        self.rival_menu = StrategyMenu("&A/B", alone, NO_RIVAL, self)
        self.notice = NoticeBar()
        self.status = StatusBar()
        self.image_bar, self.preview_mark = ImageBar(self.showing), PreviewMark(self.canvas)
        self.scene_window: SceneWindow | None = None
        self.images = ImageActions(self)
        self._lay_out()
        self._connect()
        self.images.show_series()

    def _lay_out(self) -> None:
        # Only the docks may float: moving a GL view to another window destroys its context.
        self.setCentralWidget(self.canvas)
        self.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, self.chain_dock)
        self.addDockWidget(Qt.DockWidgetArea.BottomDockWidgetArea, self.chart_dock)
        build_menus(self)
        self.addToolBarBreak()
        self.addToolBar(self.image_bar)
        self.addToolBarBreak()
        self.addToolBar(self.notice)
        self.setStatusBar(self.status)
        self.setAcceptDrops(True)
        screen = self.screen().availableSize()
        self.resize(min(1280, screen.width()), min(900, screen.height() - 40))
        self.resizeDocks([self.chain_dock], [340], Qt.Orientation.Horizontal)
        self.resizeDocks([self.chart_dock], [300], Qt.Orientation.Vertical)
        self.canvas.setFocus()

    def _connect(self) -> None:
        canvas = self.canvas
        canvas.started.connect(self._on_started, _AFTER_PAINTING)
        canvas.could_not_start.connect(self.notice.report, _AFTER_PAINTING)
        canvas.painted.connect(self._on_painted, _AFTER_PAINTING)
        canvas.pointed_at.connect(lambda pixel: self.status.probe.point_at(canvas.source, pixel))
        self.opener.opened.connect(self.showing.show_image)
        self.opener.failed.connect(self.notice.report)
        self.chain_dock.changed.connect(lambda chain: canvas.change(chain=chain))
        self.chain_dock.changed.connect(self.clear_notice)
        self.chain_dock.refused.connect(self.notice.report)
        self.kernels.accepted.connect(self._on_kernel_accepted)
        self.kernels.failed.connect(self.notice.report)
        self.strategy_menu.chosen.connect(lambda name: canvas.change(strategy=name))
        self.rival_menu.chosen.connect(self._on_rival_chosen)
        self.overlay.divider.dragged_to.connect(lambda share: canvas.arrange(Layout.WIPE, share))
        self.chart_dock.lab.busy.connect(self._on_lab_busy)
        self.chart_dock.lab.failed.connect(self.notice.report)
        self.timeline.continuous.toggled.connect(lambda on: canvas.change(continuous=on))
        self.timeline.race.triggered.connect(self._on_race_switched)

    def ask_for_files(self) -> None:
        folder = str(self.opener.place.parent) if self.opener.place else ""
        names, _ = QFileDialog.getOpenFileNames(self, "Open images", folder, _FILE_TYPES)
        self.opener.open([Path(name) for name in names])

    def show_scene(self, scene: type[Scene]) -> None:
        """One at a time, or each would disturb the other's times."""
        self._close_scene()
        self.scene_window = SceneWindow(scene, driver=self.canvas.driver)
        self.scene_window.show()

    def _close_scene(self) -> None:
        window, self.scene_window = self.scene_window, None
        if window:
            window.close()
            window.deleteLater()

    def _on_started(self) -> None:
        if not (pane := self.canvas.pane):
            return
        if pane.engine.devices.advice and self.canvas.settings.strategy == AUTO:
            self.notice.report(
                f"Falling back to {pane.engine.choose(AUTO).name}. {pane.engine.devices.advice}"
            )

    def _on_rival_chosen(self, name: str) -> None:
        self.clear_notice()
        self.canvas.compare_with("" if name == NO_RIVAL else name)
        self._resume_if_comparing()

    def _resume_if_comparing(self) -> None:
        """An A/B view runs continuously, so that its labels are live."""
        switch = self.timeline.continuous
        switch.setChecked(bool(self.canvas.rival) and switch.isEnabled())

    def _on_lab_busy(self, is_busy: bool) -> None:
        """The window's own timed frames would disturb the lab's."""
        if is_busy:
            self._on_race_switched(False)
        for switch in (self.timeline.continuous, self.timeline.race):
            switch.setEnabled(not is_busy)
        self._resume_if_comparing()

    def _on_painted(self, progress: Progress, rival_progress: Progress) -> None:
        canvas = self.canvas
        if not (pane := canvas.pane):
            return
        for side, step in enumerate((progress, rival_progress)):
            if step.frame and step.job:
                self.overlay.note(side, step.frame, step.job.workload)
                if not (side and pane.status is Status.RACING):
                    self.timeline.add(step.frame, step.job.workload)
            if step.failure:
                self.notice.report(step.failure)
        if versus := canvas.versus:
            self.overlay.show(
                versus.names, versus.comparison, canvas.versus_layout, canvas.wipe_share
            )
        else:
            self.overlay.hide()
        for menu in (self.strategy_menu, self.rival_menu):
            menu.grey_out(pane.engine.reasons_against(canvas.settings.chain))
        self.timeline.race.setChecked(pane.status is Status.RACING)
        self.timeline.continuous.setChecked(self.canvas.settings.continuous)
        self.chain_dock.show_found(None if pane.measurer.awaited else pane.measurer.best)
        self.status.show_pane(pane, self.canvas.camera.zoom)
        self.preview_mark.show_for(canvas.panes)
        self.images.after_painting()
        self.progressed.emit(replace(progress, failure=progress.failure or rival_progress.failure))

    def clear_notice(self) -> None:
        """A broken kernel file stays reported until it is mended."""
        if self.kernels.errors:
            self.notice.report(next(iter(self.kernels.errors.values())))
        else:
            self.notice.hide()

    def _on_kernel_accepted(self, kernel: Filter, was_picked: bool) -> None:
        self.clear_notice()
        dock = self.chain_dock
        dock.picker.set_catalog(self.kernels.catalog)
        dock.replace_filter(kernel)
        if was_picked and all(step.filter is not kernel for step in dock.chain):
            dock.add(kernel)

    def _on_race_switched(self, on: bool) -> None:
        if pane := self.canvas.pane:
            if on:
                self.timeline.log.clear()
                pane.start_race()
            else:
                pane.stop_race()
            self.canvas.refresh()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        recipes = [path for path in paths if path.suffix.lower() == ".toml"]
        self.opener.open([path for path in paths if path not in recipes])
        if recipes:
            self.chain_files.load_recipe(recipes[0])
        event.acceptProposedAction()

    def closeEvent(self, event: QCloseEvent) -> None:
        self._close_scene()
        self.opener.stop()
        self.images.stop()
        self.canvas.release()
        super().closeEvent(event)
        self.closed.emit()
