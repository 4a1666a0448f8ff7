"""The main window. It only wires its parts together."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QEvent, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QKeyEvent
from PySide6.QtWidgets import QFileDialog, QMainWindow, QMenu

from tileloupe.gui.compare.comparer import Comparer
from tileloupe.gui.compare.controls import CompareControls
from tileloupe.gui.compare.likeness import Likeness
from tileloupe.gui.display.dock import DisplayDock
from tileloupe.gui.display.editor import DisplayEditor
from tileloupe.gui.errand import Errand
from tileloupe.gui.fields import leave_field_on_enter
from tileloupe.gui.files.canvas_link import CanvasLink
from tileloupe.gui.files.image_actions import ImageActions
from tileloupe.gui.files.image_bar import ImageBar
from tileloupe.gui.files.opener import FILE_TYPES, Opener
from tileloupe.gui.files.playback import Playback
from tileloupe.gui.files.showing import Showing
from tileloupe.gui.filters.chain_dock import ChainDock
from tileloupe.gui.filters.chain_files import ChainFiles
from tileloupe.gui.filters.kernel_files import KernelFiles
from tileloupe.gui.history import History
from tileloupe.gui.lab.chart_dock import ChartDock
from tileloupe.gui.lab.lab_choices import StrategyChoices
from tileloupe.gui.lab.strategies import Strategies
from tileloupe.gui.layout import lay_out
from tileloupe.gui.measure.calibration import Calibration
from tileloupe.gui.measure.dock import MeasureDock
from tileloupe.gui.measure.probe import Probe
from tileloupe.gui.measure.readings import Readings
from tileloupe.gui.measure.region_editor import RegionEditor
from tileloupe.gui.measure.region_mouse import RegionMouse
from tileloupe.gui.notice import NoticeBar
from tileloupe.gui.overlays.every import Overlays
from tileloupe.gui.scenes.scene_window import SceneWindow
from tileloupe.gui.status_bar import StatusBar
from tileloupe.gui.storage import workspace
from tileloupe.gui.storage.keeper import Keeper
from tileloupe.gui.storage.memory import Memory
from tileloupe.gui.theme import recolour
from tileloupe.gui.view.canvas import Canvas
from tileloupe.gui.view.gl_view import AFTER_PAINTING
from tileloupe.gui.view.state import Progress, Settings
from tileloupe.interop.scenes.scene import Scene
from tileloupe.interop.strategies import AUTO
from tileloupe.kernels.cuda.driver import Driver
from tileloupe.kernels.declaration import Filter
from tileloupe.kernels.filters import FILTERS
from tileloupe.kernels.image_info import ImageInfo
from tileloupe.kernels.syntax import Catalog
from tileloupe.tiles.image import ImageFile
from tileloupe.tiles.limits import Limits
from tileloupe.tiles.source import Source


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
        remembers: bool = False,
    ) -> None:
        """Only one that `remembers` uses the preferences and keeps unsaved work."""
        super().__init__()
        self.limits = limits = limits or Limits.from_environment()
        self.history, self.notice = History(self), NoticeBar()
        self.showing = showing = Showing(image, self)
        # First, so that whatever a new image gives cause to report is not cleared with the old.
        showing.series_changed.connect(self.clear_notice)
        source = showing.source
        self.canvas = canvas = Canvas(source, settings, driver, limits.gpu_cache)
        link = CanvasLink(showing, canvas)
        self.opener = Opener(showing.file, paths, limits, self)
        self.playback = Playback(showing, canvas)

        info = ImageInfo(source.format, source.width, source.height)
        self.chain_dock = ChainDock(settings.chain, info, catalog, self.history)
        self.kernels = KernelFiles(catalog, canvas.start_compiling, self)
        self.chain_files = ChainFiles(self.chain_dock, self.kernels)

        self.readings = readings = Readings(canvas)
        self.display = DisplayEditor(canvas, link, self.history)
        self.display_dock = DisplayDock(self.display, readings)
        self.image_bar = ImageBar(showing, self.display, self.playback)
        self.regions = regions = RegionEditor(self.history, self)
        self.calibration = Calibration(self.history, self)
        self.measure_dock = MeasureDock(showing, readings, regions, self.calibration, self.display)
        RegionMouse(canvas, regions)
        self.overlays = Overlays(canvas, readings, regions, self.calibration)
        self.status = StatusBar(Probe(readings))

        self.comparer = Comparer(canvas, showing, self.chain_files, self.history, limits)
        self.likeness = Likeness(readings, regions)
        self.compare_controls = CompareControls(canvas, self.comparer, self.likeness)
        self.overlay = self.compare_controls.overlay
        self.chart_dock = ChartDock(
            canvas, StrategyChoices(canvas), lambda: any(pane.is_timing for pane in canvas.panes)
        )
        self.timeline = self.chart_dock.timeline
        self.strategies = Strategies(self, canvas, self.chart_dock, self.comparer, self.overlay)
        self.strategy_menu, self.rival_menu = self.strategies.menu, self.strategies.rival_menu
        self.scene_window: SceneWindow | None = None

        self.images = ImageActions(self)
        self.keeper, self.memory = Keeper(self, remembers), Memory(self, remembers)
        self.remembered_switches = self.overlays.switches | {"log": self.display_dock.log}
        lay_out(self)
        self._connect()
        self.images.show_series()
        self.has_remembered_layout = self.memory.restore()

    def _connect(self) -> None:
        canvas = self.canvas
        canvas.started.connect(self._on_started, AFTER_PAINTING)
        canvas.could_not_start.connect(self.notice.report, AFTER_PAINTING)
        canvas.painted.connect(self._on_painted, AFTER_PAINTING)
        canvas.pointed_at.connect(self.status.probe.point_at)
        self.opener.opened.connect(self._on_opened)
        self.history.cleanChanged.connect(self._mark_title)
        self.keeper.used.connect(self.memory.note_file)
        self.chain_dock.changed.connect(lambda chain: canvas.change(chain=chain))
        self.chain_dock.changed.connect(self.clear_notice)
        self.display.edited.connect(self.clear_notice)
        self.strategies.rival_chosen.connect(self.clear_notice)
        self.kernels.accepted.connect(self._on_kernel_accepted)
        for complaint in (
            *(self.opener.failed, self.kernels.failed, self.comparer.failed),
            *(self.chain_dock.refused, self.display.refused, self.regions.refused),
            *(self.measure_dock.failed, self.chart_dock.lab.failed),
        ):
            complaint.connect(self.notice.report)

    @property
    def is_at_rest(self) -> bool:
        """Whether the picture and every figure beside it are complete."""
        is_busy = any(opener.is_busy for opener in self.findChildren(Opener))
        is_busy = is_busy or not all(errand.is_done for errand in self.findChildren(Errand))
        return self.canvas.is_settled and not is_busy

    def ask_for_files(self) -> None:
        folder = str(self.opener.place.parent) if self.opener.place else ""
        names, _ = QFileDialog.getOpenFileNames(self, "Open images", folder, FILE_TYPES)
        self.open([Path(name) for name in names])

    def open(self, paths: Sequence[Path]) -> None:
        """Images, a recipe or a workspace."""
        recipes = [path for path in paths if path.suffix.lower() == workspace.SUFFIX]
        self.opener.open([path for path in paths if path not in recipes])
        if recipes:
            self.keeper.open(recipes[0])

    def show_scene(self, scene: type[Scene]) -> None:
        """One at a time, or each would disturb the other's times."""
        self._close_scene()
        self.scene_window = SceneWindow(scene, driver=self.canvas.driver)
        self.scene_window.show()

    def show_title(self) -> None:
        names = [self.showing.source.name, *([self.keeper.path.name] if self.keeper.path else [])]
        # Qt takes [*] in a title for its modified mark, and two of them for the text itself.
        self.setWindowTitle(f"{' in '.join(names).replace('[*]', '[*][*]')}[*] - tileloupe")

    def clear_notice(self) -> None:
        """A broken kernel file stays reported until it is mended."""
        if self.kernels.errors:
            self.notice.report(next(iter(self.kernels.errors.values())))
        else:
            self.notice.hide()

    def _close_scene(self) -> None:
        window, self.scene_window = self.scene_window, None
        if window:
            window.close()
            window.deleteLater()

    def _mark_title(self, is_saved: bool) -> None:
        self.setWindowModified(not is_saved)

    def _on_started(self) -> None:
        pane = self.canvas.pane
        advice = pane and self.canvas.settings.strategy == AUTO and pane.engine.devices.advice
        if pane and advice and not self.notice.text:
            self.notice.report(f"Falling back to {pane.engine.choose(AUTO).name}. {advice}")

    def _on_opened(self, file: ImageFile, keeps_view: bool) -> None:
        if not keeps_view:
            self.keeper.path = None  # It is another job, and must not be saved over the last.
        self.showing.show_image(file, keeps_view)
        if not keeps_view:
            self.memory.note_file(file.path)

    def _on_painted(self, progress: Progress, rival_progress: Progress) -> None:
        if not (pane := self.canvas.pane):
            return
        self.strategies.note(pane, (progress, rival_progress))
        if failure := progress.failure or rival_progress.failure:
            self.notice.report(failure)
        self.strategies.follow(pane)
        self.chain_dock.show_found(pane.measured_chain)
        self.status.show_pane(pane, self.canvas.camera.zoom)
        self.display.announce()
        self.readings.follow()
        self.overlays.follow()
        self.compare_controls.follow()
        self.images.after_painting()
        self.progressed.emit(replace(progress, failure=failure))
        self.playback.follow()

    def _on_kernel_accepted(self, kernel: Filter, was_picked: bool) -> None:
        self.clear_notice()
        dock = self.chain_dock
        dock.picker.set_catalog(self.kernels.catalog)
        dock.replace_filter(kernel)
        if was_picked and all(step.filter is not kernel for step in dock.chain):
            dock.add(kernel)

    def createPopupMenu(self) -> QMenu:
        """Qt's own would offer to hide the bars, which come and go by themselves."""
        return None  # type: ignore[return-value]

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            recolour(self)
        super().changeEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        leave_field_on_enter(event)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        self.open([Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()])
        event.acceptProposedAction()

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.isVisible():
            self.keeper.close()
            self.memory.save()
        self._close_scene()
        self.opener.stop()
        self.images.stop()
        self.comparer.close()
        self.playback.play.setChecked(False)
        self.canvas.release()
        super().closeEvent(event)
        self.closed.emit()
        self.readings.follow()
        for errand in self.findChildren(Errand):
            errand.cancel()
