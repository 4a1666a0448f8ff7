"""Saving and opening workspaces, and keeping unsaved work safe meanwhile."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QFileDialog, QMenu

from tileloupe.gui.actions import command, fill
from tileloupe.gui.errand import Errand, Run
from tileloupe.gui.files.opener import FILE_TYPES
from tileloupe.gui.save_dialog import ask_where_to_save
from tileloupe.gui.storage import snapshot, workspace
from tileloupe.gui.storage.shelf import Shelf
from tileloupe.gui.storage.workspace import LacksImage, NeedsKernels, Workspace
from tileloupe.gui.text import menu_text
from tileloupe.kernels import recipe
from tileloupe.tiles.errors import TileloupeError, cause_of

if TYPE_CHECKING:
    from tileloupe.gui.window import MainWindow

_AUTOSAVE_MS, _PROVEN_MS = 1000, 3000
_WORKSPACES = "Workspaces (*.toml);;All (*)"


class Keeper(QObject):
    used = Signal(object)
    """Carries the Path of a workspace that has been opened or saved."""

    def __init__(self, window: "MainWindow", keeps_unsaved: bool) -> None:
        super().__init__(window)
        self._window, self._shelf = window, Shelf() if keeps_unsaved else None
        self.path: Path | None = None
        self._restored_from: Path | None = None
        self._has_complained = False
        self.opening = Errand(self)
        self.opening.answered.connect(lambda finish: finish())
        self.opening.failed.connect(window.notice.report)
        self._autosave = QTimer(self, singleShot=True)
        self._autosave.timeout.connect(self._shelve)
        window.history.indexChanged.connect(self._note_change)
        window.canvas.refreshed.connect(self._note_change)
        window.canvas.cuda_faulted.connect(self._shelve)
        tip = "The images, chain, view, display and regions"
        self.actions = (
            command(self, "Open &workspace…", "Ctrl+Shift+O", tip, self._ask_to_open),
            command(self, "&Save workspace", "Ctrl+S", tip, self._save, "content-save-outline"),
            command(self, "Save workspace &as…", "Ctrl+Shift+S", tip, self._ask_to_save),
        )
        self.unsaved_menu = QMenu("&Unsaved work", window)
        self.unsaved_menu.aboutToShow.connect(self._list_unsaved)

    def open(
        self,
        path: Path,
        loads_kernels: bool = False,
        is_unsaved: bool = False,
        found_at: Path | None = None,
    ) -> None:
        """A plain recipe replaces only the chain."""
        window, catalog = self._window, self._window.kernels.catalog

        def load(_run: Run) -> object:
            try:
                found = workspace.load(path, catalog, window.limits, loads_kernels, found_at)
            except NeedsKernels as error:
                return partial(self._offer, str(error), "Load it", partial(self.open, path, True))
            except LacksImage as error:
                again = partial(self.open, path, loads_kernels, is_unsaved)
                return partial(self._offer, str(error), "Locate…", partial(self._locate, again))
            return partial(self.show, found, is_unsaved)

        self.opening.ask(object(), load)

    def show(self, found: Workspace, is_unsaved: bool = False) -> None:
        window = self._window
        if found.is_only_a_recipe:
            window.chain_dock.propose(found.chain)
            return
        self._put_away()
        snapshot.restore(window, found)
        window.history.clear()
        self.path, self._restored_from = (None, found.path) if is_unsaved else (found.path, None)
        if is_unsaved:
            window.history.resetClean()
            # Not at once, or work that brings a crash about would be restored at every start.
            self._autosave.start(_PROVEN_MS)
        else:
            self.used.emit(found.path)
        window.show_title()

    def save(self, path: Path) -> None:
        try:
            self._write(path)
        except TileloupeError as error:
            self._window.notice.report(str(error))
            return
        self.path = path
        self._window.history.setClean()
        self._put_away()
        self.used.emit(path)
        self._window.show_title()
        self._window.status.showMessage(f"Saved {path}", 3000)

    def recover(self, at_once: bool) -> None:
        """What a crash has left is restored, or only offered if the window has other work."""
        if not (crashed := self._shelf.claim_crashed() if self._shelf else []):
            return
        restore = partial(self.open, crashed[0], loads_kernels=True, is_unsaved=True)
        if at_once:
            restore()
        else:
            self._offer(
                f"A crash has left unsaved work: {_summary(crashed[0])}", "Restore", restore
            )

    def close(self) -> None:
        self._put_away()
        self._shelf = None

    def _put_away(self) -> None:
        """Unsaved work stays on the shelf, so that closing needs no question."""
        self._shelve()
        if self._shelf:
            self._shelf.let_go(keeps_work=not self._window.history.isClean())

    def _note_change(self) -> None:
        if self._shelf and not (self._autosave.isActive() or self._window.history.isClean()):
            self._autosave.start(_AUTOSAVE_MS)

    def _shelve(self) -> None:
        self._autosave.stop()
        if not self._shelf:
            return
        try:
            if self._window.history.isClean():
                self._shelf.let_go(keeps_work=False)
            else:
                self._write(self._shelf.own_file())
            if self._restored_from:
                self._restored_from.unlink(missing_ok=True)
                self._restored_from = None
        except (TileloupeError, OSError) as error:
            if not self._has_complained:
                self._window.notice.report(f"Work is not safe from a crash: {cause_of(error)}")
            self._has_complained = True

    def _write(self, path: Path) -> None:
        tables = snapshot.tables_of(self._window, path.resolve().parent)
        workspace.save(path, self._window.chain_dock.chain, tables)

    def _offer(self, reason: str, text: str, run: Callable[[], None]) -> None:
        self._window.notice.report(reason)
        self._window.notice.offer(text, run)

    def _locate(self, open_with: Callable[[Path], None]) -> None:
        if name := QFileDialog.getOpenFileName(self._window, "Locate the image", "", FILE_TYPES)[0]:
            open_with(Path(name))

    def _ask_to_open(self) -> None:
        folder = str((self.path or self._window.showing.beside("")).parent)
        if name := QFileDialog.getOpenFileName(self._window, "Open workspace", folder, _WORKSPACES)[
            0
        ]:
            self.open(Path(name))

    def _save(self) -> None:
        if self.path:
            self.save(self.path)
        else:
            self._ask_to_save()

    def _ask_to_save(self) -> None:
        suggested = str(self.path or self._window.showing.beside(".workspace.toml"))
        if path := ask_where_to_save(self._window, "Save workspace", suggested, _WORKSPACES):
            self.save(path)

    def _list_unsaved(self) -> None:
        menu = self.unsaved_menu
        menu.clear()
        tip = "Work that was left without saving"
        paths = self._shelf.left_behind() if self._shelf else []
        fill(
            menu,
            [
                command(menu, menu_text(_summary(p)), "", tip, partial(self.open, p, True, True))
                for p in paths
            ],
        )
        if not paths:
            menu.addAction("none").setEnabled(False)


def _summary(path: Path) -> str:
    name, when = "no file", ""
    with suppress(OSError, TileloupeError, LookupError, TypeError, ValueError):
        when = f", {datetime.fromtimestamp(path.stat().st_mtime):%d %b %H:%M}"
        name = Path(recipe.read(path)["image"][0]["path"]).name
    return name + when
