"""The main window. It makes the views of one session, and puts them in its bars and menus."""

from collections.abc import Sequence
from functools import partial
from operator import attrgetter
from pathlib import Path

from PySide6.QtCore import QEvent, Signal
from PySide6.QtGui import QAction, QCloseEvent, QDragEnterEvent, QDropEvent, QKeyEvent
from PySide6.QtWidgets import QMainWindow, QMenu, QToolBar

from tileloupe.gui.actions import command, fill, session_switch
from tileloupe.gui.compare.comparer import Comparer
from tileloupe.gui.compare.controls import CompareControls
from tileloupe.gui.compare.similarity_panel import SimilarityPanel
from tileloupe.gui.display.dock import DisplayDock
from tileloupe.gui.display.editor import DisplayEditor
from tileloupe.gui.fields import leave_field_on_enter
from tileloupe.gui.file_watcher import FileWatcher
from tileloupe.gui.files.browser import ImageBrowser
from tileloupe.gui.files.closer import ImageCloser
from tileloupe.gui.files.exports import Exports
from tileloupe.gui.files.file_list import FileListDock
from tileloupe.gui.files.image_bar import ImageBar
from tileloupe.gui.files.metadata_dock import MetadataDock
from tileloupe.gui.files.paster import Paster, local_files
from tileloupe.gui.files.playback import Playback
from tileloupe.gui.files.view_copier import ViewCopier
from tileloupe.gui.filters.chain_dock import ChainDock
from tileloupe.gui.filters.chain_files import ChainFiles
from tileloupe.gui.filters.kernel_files import KernelFiles
from tileloupe.gui.help.menu import HelpCommands
from tileloupe.gui.lab.views import LabViews
from tileloupe.gui.layout import DockEntry, DockLayout, bar_on_right, stack_bars, stretch
from tileloupe.gui.measure.dock import MeasureDock
from tileloupe.gui.measure.pixel_size import ask_for_pixel_size
from tileloupe.gui.measure.region_editor import RegionEditor
from tileloupe.gui.measure.region_mouse import RegionMouse
from tileloupe.gui.notice import NoticeBar
from tileloupe.gui.objects.dock import ObjectsDock
from tileloupe.gui.objects.progress import show_work_in
from tileloupe.gui.overlays.stack import OverlayStack
from tileloupe.gui.picture_commands import PictureCommands
from tileloupe.gui.session import workspace
from tileloupe.gui.session.session import Session
from tileloupe.gui.session.store import SessionStore
from tileloupe.gui.spare_memory import SpareMemory
from tileloupe.gui.start.screen import StartCommands, StartScreen
from tileloupe.gui.status_bar import StatusBar
from tileloupe.gui.storage.window_state import WindowState
from tileloupe.gui.storage.workspaces import WorkspaceController
from tileloupe.gui.task import LatestTask
from tileloupe.gui.theme import recolour
from tileloupe.gui.undo import undo_actions
from tileloupe.gui.view.arrow_keys import ArrowKeys
from tileloupe.gui.view.canvas import Canvas
from tileloupe.gui.view.canvas_mouse import CanvasMouse
from tileloupe.gui.view.commands import zoom_actions
from tileloupe.gui.view.context_menu import CanvasMenu
from tileloupe.gui.view.notices import CanvasNotices
from tileloupe.gui.view.steady_picture import SteadyPicture
from tileloupe.gui.view.still import Still
from tileloupe.interop.lab.naming import is_named_as_report
from tileloupe.kernels.cuda.driver import Driver
from tileloupe.tiles.limits import Limits


class MainWindow(QMainWindow):
    """The window of one session. Its parts get the store, and reach no other part through it."""

    closed = Signal()

    def __init__(
        self,
        session: Session,
        driver: Driver | None = None,
        limits: Limits | None = None,
        remembers: bool = False,
    ) -> None:
        """Only one that `remembers` uses the preferences and keeps unsaved work."""
        super().__init__()
        limits = limits or Limits.from_environment()
        self.store, self.notice = SessionStore(session), NoticeBar(self)
        # Before any view watches, so that what a change gives cause to report is not cleared.
        self.store.watch(_what_notices_are_about, self.notice.withdraw)
        self._make_views(driver, limits, remembers)
        self._lay_out()
        self._connect()
        self._connect_objects()
        self._connect_start_screen()
        self.window_state.restore()
        self.spare_memory = SpareMemory(self.canvas)

    def _make_views(self, driver: Driver | None, limits: Limits, remembers: bool) -> None:
        store = self.store
        self.canvas = canvas = Canvas(store, driver, limits.gpu_cache)
        status, self.mouse = canvas.status, CanvasMouse(canvas)
        self.status_bar, self.overlays = StatusBar(store, status), OverlayStack(canvas)

        self.browser, self.playback = (
            ImageBrowser(store, limits, self),
            Playback(store, status, canvas.read_ahead, self),
        )
        self.exports = Exports(canvas, self._take_still, limits, self)
        self.copier = ViewCopier(canvas, self._take_still, limits.gpu_cache)
        self.workspaces = WorkspaceController(store, status, limits, remembers, self)
        self.closer = ImageCloser(store, self.workspaces.put_away_to_close, self)
        self.file_list, self.metadata = FileListDock(self.browser, limits), MetadataDock(store)
        self.paster, self.help = Paster(self), HelpCommands(status, self)

        self.chain_dock, self.chain_files = ChainDock(store, status), ChainFiles(store, self)
        self.kernels = KernelFiles(store, canvas.start_compiling, self)

        self.display = DisplayEditor(store, status, self)
        self.display_dock = DisplayDock(store, status, self.display)
        self.image_bar = ImageBar(store, status, self.display, self.playback)

        self.regions = RegionEditor(store, self)
        self.objects_dock = ObjectsDock(store, status, self.exports.table)
        self.measure_dock = MeasureDock(store, status, self.regions, self.objects_dock.is_in_use)
        RegionMouse(canvas, self.regions).clicked_beside.connect(self.objects_dock.select_at)
        self.arrows = ArrowKeys(canvas, self.regions, self.playback.step, self.browser.step)

        self.comparer = Comparer(store, self.chain_files.ask_for_recipe, limits, self)
        self.similarity = SimilarityPanel(store, status, self)
        self.compare_controls = CompareControls(canvas, self.similarity)

        self.lab, self.picture_commands = LabViews(canvas, self, remembers), PictureCommands(self)

        self.lab.about_to_switch.connect(SteadyPicture(canvas).start_anew)

        switches = self.overlays.switches | {"log": self.display_dock.log}
        self.window_state = WindowState(self, switches, remembers)

        # Last, so that it lies above the canvas's other overlays.
        opening = self.browser.open_action, self.browser.open_folder
        commands = StartCommands(*opening, self.lab.race, self.help.guide)
        self.start_screen = StartScreen(canvas, commands, self.window_state, self.workspaces)

    def _lay_out(self) -> None:
        # Only the docks may float: moving a GL view to another window destroys its context.
        self.setCentralWidget(self.canvas)
        self.setStatusBar(self.status_bar)
        self.setAcceptDrops(True)
        tools = QToolBar("Tools")
        stack_bars(self, tools, self.image_bar)
        histogram = "The histogram, limits and colours"
        docks = DockLayout(
            self,
            left=[
                DockEntry(self.file_list, "Ctrl+Shift+F", "The list of files", "view-list-outline"),
                DockEntry(self.metadata, "Ctrl+I", "The file's metadata", "information-outline"),
            ],
            right=[
                DockEntry(self.chain_dock, "F2", "The filters", "tune"),
                DockEntry(self.display_dock, "F3", histogram, "chart-histogram"),
            ],
            bottom=[
                DockEntry(self.measure_dock, "F4", "The measurements", "ruler"),
                DockEntry(self.objects_dock, "F9", "The objects", "scatter-plot"),
                *self.lab.bottom_docks,
            ],
        )
        undo, zooms = undo_actions(self.store, self), zoom_actions(self.canvas, self)
        self._fill_menus(undo, zooms, docks)
        self._fill_toolbar(tools, undo, zooms, docks)
        copying = self.copier.action, self.paster.action, self.exports.export_as_shown
        editing = self.comparer.before, self.regions.delete
        self.canvas_menu = CanvasMenu(
            self.canvas, self.status_bar.probe, copying, zooms[:2], editing
        )
        self.canvas.setAccessibleName("The image")
        self.canvas.setFocus()

    def _fill_menus(
        self, undo: Sequence[QAction], zooms: Sequence[QAction], docks: DockLayout
    ) -> None:
        """Every action is in a menu."""
        bar, new = self.menuBar(), partial(command, self)
        browser, exports, regions = self.browser, self.exports, self.regions
        quitting = "Close the window. Unsaved work is kept."
        fill(
            bar.addMenu("&File"),
            [browser.open_action, browser.open_folder, browser.stack_action],
            [self.window_state.recent_menu.menuAction(), *browser.steps],
            [*self.workspaces.actions, self.workspaces.unsaved_menu.menuAction()],
            self.chain_files.actions,
            [exports.export, exports.export_as_shown, exports.apply],
            [self.closer.action, new("&Quit", "Ctrl+Q", quitting, self.close)],
        )
        search = new("&Search filters", "Ctrl+F", "Find one to add", self.chain_dock.focus_search)
        fill(bar.addMenu("&Edit"), undo, [self.copier.action, self.paster.action, search])
        grid = session_switch(
            self, self.store, "shows_grid", "Tile &grid", "G", "Draw the tile borders"
        )
        frames = self.playback.play, *self.playback.steps
        view = fill(bar.addMenu("&View"), zooms, [*self.overlays.switches.values(), grid], frames)
        fill(view.addMenu("&Arrow keys"), self.arrows.actions)
        self.display_dock.fill_menu(bar.addMenu("&Display"))
        filters = bar.addMenu(self.chain_dock.picker.menu)
        ask = partial(ask_for_pixel_size, self.store, self)
        fill(
            bar.addMenu("&Measure"),
            regions.tools.values(),
            *regions.action_groups,
            [new("Pixel &size…", "Ctrl+Shift+P", "Give lengths in physical units", ask)],
            *self.measure_dock.action_groups,
        )
        fill(bar.addMenu("&Objects"), *self.objects_dock.action_groups)
        fill(
            bar.addMenu("&Compare"),
            [*self.comparer.starters, *self.lab.compare_actions, self.comparer.end],
            self.compare_controls.layouts.values(),
            [self.compare_controls.largest.action, self.similarity.large, self.similarity.copy],
        )
        of_picture = [each for each in bar.actions()[1:] if each is not filters]
        of_picture += exports.export, exports.export_as_shown
        always = self.paster.action, search, *self.lab.compare_actions
        self.picture_commands.add(of_picture, but=always)
        bar.addMenu(self.lab.make_menu())
        fill(
            bar.addMenu("&Window"), docks.toggles, docks.commands, self.window_state.themes.values()
        )
        reading = self.help.guide, self.help.shortcuts
        fill(bar.addMenu("&Help"), reading, [self.lab.doctor], [self.help.about])

    def _fill_toolbar(
        self, tools: QToolBar, undo: Sequence[QAction], zooms: Sequence[QAction], docks: DockLayout
    ) -> None:
        browser, exports = self.browser, self.exports
        files = browser.open_action, self.workspaces.save_action, exports.export, exports.apply
        paging = *browser.steps, browser.stack_action
        for group in (files, paging, undo, zooms[:2], self.regions.tools.values()):
            tools.addActions(list(group))
            tools.addSeparator()
        tools.insertWidget(browser.steps[1], self.file_list.place_button)
        tools.addAction(self.comparer.before)
        self.compare_controls.add_to(tools, self.comparer.end)
        for widget in (stretch(), *self.lab.make_toolbar_widgets()):
            tools.addWidget(widget)
        # The list of files has its button among the paging.
        bar_on_right(self, "Panels").addActions(docks.toggles[1:])

    def _connect(self) -> None:
        notice, bar, exporter = self.notice, self.status_bar, self.exports.exporter
        CanvasNotices(self.canvas, notice)
        for signal in (
            *(self.browser.failed, self.comparer.failed, self.workspaces.reported),
            *(self.chain_dock.refused, self.chain_files.failed, self.kernels.failed),
            *(self.display.refused, self.regions.refused, self.measure_dock.failed),
            *(self.exports.refused, self.lab.failed, self.paster.refused),
            *(self.copier.reported, self.window_state.failed, self.objects_dock.failed),
        ):
            signal.connect(notice.report)
        for part in (self.workspaces, self.copier, self.measure_dock.exchange, self.chain_files):
            part.remarked.connect(notice.warn)
        exporter.ended.connect(notice.tell)
        for signal in (self.workspaces.offered, self.exports.offered):
            signal.connect(notice.offer)
        self.kernels.lasting_error_changed.connect(notice.set_lasting)
        self.chain_files.kernel_picked.connect(self.kernels.load)
        self.workspaces.restored.connect(self.measure_dock.show_if_in_use)
        self.canvas.cuda_faulted.connect(self.workspaces.autosave)

        self.mouse.stepped.connect(self.playback.step)
        self.mouse.pointed_at.connect(bar.probe.point_at)
        pyramid = self.canvas.sources.pyramid.task
        pyramid.progressed.connect(partial(bar.pyramid.show_progress, "Building the pyramid"))
        pyramid.finished.connect(bar.pyramid.hide)
        exporter.advanced.connect(bar.export.show_progress)
        exporter.ended.connect(bar.export.hide)
        bar.export.cancelled.connect(exporter.cancel)
        copying = bar.new_activity(self.copier.stop)
        self.copier.advanced.connect(copying.show_progress)
        self.copier.ended.connect(copying.hide)
        self.copier.copied.connect(lambda: bar.showMessage("Copied the view", 3000))
        self.workspaces.saved.connect(lambda path: bar.showMessage(f"Saved {path}", 3000))

        for signal in (self.browser.picked, self.window_state.picked, self.paster.files_pasted):
            signal.connect(self.open)
        self.paster.image_pasted.connect(self.browser.show_pasted)
        self.browser.opened_several.connect(self.file_list.come_forward)
        for signal in (self.browser.used, self.workspaces.used):
            signal.connect(self.window_state.note_file)
        self.store.watch(_title_of, self._show_title)
        history = self.store.history
        history.watch(
            attrgetter("is_saved"), lambda: self.setWindowModified(not history.value.is_saved)
        )

    def _connect_objects(self) -> None:
        dock, state = self.objects_dock, self.objects_dock.counter.state
        for menu in (dock, self.chain_dock.picker):
            menu.preset_picked.connect(self.chain_files.load_recipe)
        state.watch(attrgetter("count"), lambda: self.canvas.show_count(state.value.count))
        show_work_in(self.status_bar, dock)

    def _connect_start_screen(self) -> None:
        screen = self.start_screen
        self.closer.closed.connect(screen.show)
        self.lab.toggle.toggled.connect(screen.make_way)
        for signal in (screen.toggled, self.lab.toggle.toggled):
            signal.connect(self._follow_cover)
        screen.preset_picked.connect(self._open_with_preset)
        screen.toggled.connect(self._show_title)
        screen.toggled.connect(self.metadata.set_blank)
        for dock in (self.display_dock, self.measure_dock, self.objects_dock):
            screen.toggled.connect(dock.set_blank)
        for action in (self.closer.action, self.workspaces.save_action, self.exports.apply):
            screen.toggled.connect(action.setDisabled)

    def _follow_cover(self) -> None:
        is_in_lab = self.lab.toggle.isChecked()
        is_covered = is_in_lab or not self.start_screen.isHidden()
        self.picture_commands.set_enabled(not is_covered)
        self.image_bar.set_covered(is_covered)
        self.status_bar.image.setHidden(is_covered)
        if is_in_lab:
            self.playback.play.setChecked(False)
            self.notice.withdraw()

    def _open_with_preset(self, preset: Path) -> None:
        load = partial(self.chain_files.load_recipe, preset)
        self.browser.ask_for_image(f"Open an image for {preset.stem}", load)

    def _show_title(self) -> None:
        has_image = self.start_screen.isHidden()
        self.setWindowTitle(_title_of(self.store.session) if has_image else "tileloupe[*]")

    def _take_still(self) -> Still:
        return Still.of(self.canvas, self.compare_controls.labels, self.overlays.switched_on)

    @property
    def is_at_rest(self) -> bool:
        """Whether the picture and every figure beside it are complete."""
        tasks = self.findChildren(LatestTask)
        is_counted = not self.objects_dock.counter.is_counting
        return self.canvas.is_settled and is_counted and all(t.is_done or t.is_long for t in tasks)

    def open(self, paths: Sequence[Path]) -> None:
        """Open images, a recipe, a workspace or the lab's reports."""
        recipes = [path for path in paths if path.suffix.lower() == workspace.SUFFIX]
        reports = list(filter(is_named_as_report, paths))
        self.browser.open([path for path in paths if path not in (*recipes, *reports)])
        for path in reports:
            self.lab.open().open_report(path)
        if recipes:
            self.workspaces.open(recipes[0])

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
        if local_files(event.mimeData()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        self.open(local_files(event.mimeData()))
        event.acceptProposedAction()

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.isVisible():
            self.workspaces.close()
            self.window_state.save()
        self.lab.close()
        self.playback.play.setChecked(False)
        self.objects_dock.counter.cancel()
        self.canvas.release()
        super().closeEvent(event)
        self.closed.emit()
        for watcher in self.findChildren(FileWatcher):
            watcher.watch(())
        for task in self.findChildren(LatestTask):
            task.cancel()


def _what_notices_are_about(session: Session) -> object:
    """When this changes, the notice on show is out of date."""
    rival = session.reference and session.reference.strategy
    return session.cursor.series_id, session.chain, session.display, session.regions.items, rival


def _title_of(session: Session) -> str:
    name = session.cursor.source.name
    if session.workspace_path:
        name += f" in {session.workspace_path.name}"
    # Qt takes [*] in a title for its modified mark, and two of them for the text itself.
    return f"{name.replace('[*]', '[*][*]')}[*] - tileloupe"
