"""The start screen. It covers the canvas, which goes on painting the test chart beneath it."""

from functools import partial
from itertools import pairwise
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QEvent, Signal
from PySide6.QtGui import QAction, QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QFrame

from tileloupe.gui.start.page import StartChoice, StartPage
from tileloupe.gui.storage.window_state import WindowState
from tileloupe.gui.storage.workspaces import WorkspaceController
from tileloupe.gui.view.canvas import Canvas
from tileloupe.gui.view.cover import CanvasCover
from tileloupe.kernels.presets import PRESETS, summary_of

_MOST_FILES, _MOST_UNSAVED = 6, 2


class StartCommands(NamedTuple):
    """The window's commands that the start screen offers."""

    open: QAction
    open_folder: QAction
    race: QAction
    guide: QAction


class StartScreen(CanvasCover):
    """What a window with no image offers. Once shown, it stays until there is work to see."""

    toggled = Signal(bool)
    preset_picked = Signal(object)
    """Carries the Path."""

    def __init__(
        self,
        canvas: Canvas,
        commands: StartCommands,
        window_state: WindowState,
        workspaces: WorkspaceController,
    ) -> None:
        self.page: StartPage | None = None
        super().__init__(canvas)
        self._canvas, self._commands = canvas, commands
        self._stood_over: object = None
        self._window_state, self._workspaces = window_state, workspaces
        self.setAccessibleName("Start screen")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.viewport().setAutoFillBackground(False)
        # Qt's own `hide`, and no part that a slider's step changes, so that costs a step nothing.
        canvas.store.watch(attrgetter("cursor.image", "reference"), self.hide)
        canvas.store.history.watch(attrgetter("position"), self.hide)
        workspaces.restored.connect(self.hide)

    def make_way(self, is_needed: bool) -> None:
        """For the lab. It comes back afterwards, unless there is work to see by then."""
        if is_needed:
            self._stood_over = None if self.isHidden() else self._work
            self.hide()
        elif self._stood_over == self._work:
            self.show()

    @property
    def _work(self) -> object:
        session = self._canvas.store.session
        return session.cursor.series_id, session.chain, session.reference

    def event(self, event: QEvent) -> bool:
        kind = event.type()
        if kind == QEvent.Type.ShowToParent:
            self.cover()
        elif kind == QEvent.Type.Hide and self.isHidden():
            # Before Qt passes the focus on to whatever comes next.
            if (focused := self.window().focusWidget()) and self.isAncestorOf(focused):
                self._canvas.setFocus()
        elif kind == QEvent.Type.HideToParent and self.page:
            self.uncover()
        elif kind == QEvent.Type.PaletteChange and self.page:
            self._fill()
        return super().event(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        """With `autoFillBackground`, Qt would count the canvas as hidden and stop painting it."""
        with QPainter(self.viewport()) as painter:
            painter.fillRect(event.rect(), self.palette().base())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """No key reaches the canvas."""

    def cover(self) -> None:
        super().cover()
        self._fill()
        self.toggled.emit(True)

    def uncover(self) -> None:
        super().uncover()
        self._drop_page()
        self.toggled.emit(False)

    def _drop_page(self) -> None:
        """Later, since one of its buttons may be what has called."""
        page, self.page = self.page, None
        if page:
            self.takeWidget()
            page.setParent(self)
            page.deleteLater()

    def _fill(self) -> None:
        self._drop_page()
        unsaved = self._unsaved_work()
        recent = self._recent_files(_MOST_FILES - len(unsaved))
        self.page = page = StartPage(
            [
                {"Start": self._beginnings()},
                {"Unsaved work": unsaved, "Recent": recent or "Files that you open appear here."},
                {"Open with a preset": list(map(self._preset, PRESETS.values()))},
            ]
        )
        self.setWidget(page)
        page.setAutoFillBackground(False)
        for first, second in pairwise((self._canvas, *page.buttons)):
            self.setTabOrder(first, second)
        page.buttons[0].setFocus()

    def _beginnings(self) -> list[StartChoice]:
        open_files, open_folder, race, guide = self._commands
        return [
            StartChoice(
                "Open…",
                "An image, stack, slide or video",
                "image-outline",
                open_files.trigger,
            ),
            StartChoice(
                "Open folder…",
                "Images, a DICOM series or a Zarr",
                "folder-open-outline",
                open_folder.trigger,
            ),
            StartChoice(
                "Race the strategies",
                "Which way to the screen is fastest?",
                "flag-checkered",
                race.trigger,
            ),
            StartChoice("Test chart", "Try the filters with no file", "checkerboard", self.hide),
            StartChoice(
                "Guide",
                "Five jobs from start to end",
                "book-open-outline",
                guide.trigger,
            ),
        ]

    def _unsaved_work(self) -> list[StartChoice]:
        tip = "Go on with this work. File > Unsaved work has the rest."
        return [
            StartChoice(work.name, work.when, "history", work.restore, tip)
            for work in self._workspaces.unsaved_work(_MOST_UNSAVED)
        ]

    def _recent_files(self, most: int) -> list[StartChoice]:
        return [
            StartChoice(
                path.name,
                _folder_text(path.parent),
                "file-cog-outline" if path.suffix == ".toml" else "file-image-outline",
                partial(self._window_state.picked.emit, [path]),
                str(path),
            )
            for path in self._window_state.recent_files()[:most]
        ]

    def _preset(self, path: Path) -> StartChoice:
        purpose = summary_of(path).rstrip(".")
        return StartChoice(path.stem, purpose, "tune", partial(self.preset_picked.emit, path))


def _folder_text(folder: Path) -> str:
    home = Path.home()
    return str("~" / folder.relative_to(home) if folder.is_relative_to(home) else folder)
