"""Saving and opening workspaces, and keeping unsaved work safe meanwhile."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QFileDialog, QMenu, QWidget

from tileloupe.gui.actions import command, fill
from tileloupe.gui.display.colour_maps import colour_map
from tileloupe.gui.files.opener import FILE_TYPES
from tileloupe.gui.pipeline.status import Status
from tileloupe.gui.save_dialog import ask_where_to_save
from tileloupe.gui.session import workspace
from tileloupe.gui.session.store import SessionStore
from tileloupe.gui.session.watched import Watched
from tileloupe.gui.session.workspace import LacksImage, NeedsKernels, Workspace
from tileloupe.gui.storage.autosave import AutosaveStore
from tileloupe.gui.task import LatestTask
from tileloupe.gui.text import menu_text
from tileloupe.kernels.chain import recipe
from tileloupe.kernels.chain.syntax import Catalog
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.chart import CHART_NAME
from tileloupe.tiles.errors import TileloupeError, cause_of
from tileloupe.tiles.image import OpenImage
from tileloupe.tiles.limits import Limits
from tileloupe.tiles.source import Source

_AUTOSAVE_MS, _PROVEN_MS = 1000, 3000
_WORKSPACES = "Workspaces (*.toml);;All (*)"


class _Opening(NamedTuple):
    """A request to open a workspace."""

    path: Path
    loads_kernels: bool = False
    is_unsaved: bool = False
    found_at: Path | None = None


class UnsavedWork(NamedTuple):
    """Work that was left without saving."""

    name: str
    """That of its image."""
    when: str
    restore: Callable[[], None]

    def __str__(self) -> str:
        return f"{self.name}, {self.when}" if self.when else self.name


class WorkspaceController(QObject):
    """The commands that save and open the session, and its autosave for crash recovery."""

    used = Signal(object)
    """Carries the Path of a workspace that has been opened or saved."""
    restored = Signal()
    """The session has been replaced by a workspace's."""
    saved = Signal(object)
    """Carries the Path."""
    reported = Signal(str)
    remarked = Signal(str)
    """Carries what is amiss with something that has worked."""
    offered = Signal(str, object)
    """Carries the text of a button for the last report, and what the button calls."""

    def __init__(
        self,
        store: SessionStore,
        status: Watched[Status],
        limits: Limits,
        keeps_unsaved: bool,
        parent: QWidget,
    ) -> None:
        super().__init__(parent)
        self._store, self._status, self._limits, self._parent = store, status, limits, parent
        self._autosaves = AutosaveStore() if keeps_unsaved else None
        self._restored_from: Path | None = None
        self._has_complained = False
        self._unfiled: dict[Path, OpenImage | Source] = {}
        """For the file of closed work, its image if that has no file, as a pasted one has not."""
        self._loading = LatestTask(self)
        self._loading.answered.connect(lambda answer: self._on_loaded(*answer))
        self._loading.failed.connect(self.reported)
        self._autosave_timer = QTimer(self, singleShot=True)
        self._autosave_timer.timeout.connect(self.autosave)
        tip, icon = "The images, chain, view, display and regions", "content-save-outline"
        self.save_action = command(self, "&Save workspace", "Ctrl+S", tip, self._save, icon)
        self.actions = (
            command(self, "Open &workspace…", "Ctrl+Shift+O", tip, self._ask_to_open),
            self.save_action,
            command(self, "Save workspace &as…", "Ctrl+Shift+S", tip, self._ask_to_save),
        )
        self.unsaved_menu = QMenu("&Unsaved work", parent)
        self.unsaved_menu.aboutToShow.connect(self._list_unsaved)
        store.watch(lambda session: session, self._note_change)
        status.watch(attrgetter("contrast"), self._note_change)

    @property
    def _is_saved(self) -> bool:
        return self._store.history.value.is_saved

    def open(self, path: Path, loads_kernels: bool = False) -> None:
        """A plain recipe replaces only the chain, and the options for objects if it has any."""
        self._open(_Opening(path, loads_kernels))

    def show(self, found: Workspace, is_unsaved: bool = False) -> None:
        store = self._store
        try:
            if found.is_only_a_recipe:
                store.edit(
                    "the filters", store.session.with_recipe(found.chain, found.object_options)
                )
                return
            image = self._unfiled.get(found.path)
            session = store.session.with_image(image) if image else store.session
            session, remark = found.applied_to(session, colour_map)
        except TileloupeError as error:
            self.reported.emit(str(error))
            return
        self._put_away()
        self._unfiled.pop(found.path, None)
        self._restored_from = found.path if is_unsaved else None
        if is_unsaved:
            store.start_over(replace(session, workspace_path=None), is_saved=False)
            # Not at once, or work that brings a crash about would be restored at every start.
            self._autosave_timer.start(_PROVEN_MS)
        else:
            store.start_over(session)
            self.used.emit(found.path)
        self.restored.emit()
        if remark:
            self.remarked.emit(remark)

    def save(self, path: Path) -> None:
        try:
            self._write(path)
        except TileloupeError as error:
            self.reported.emit(str(error))
            return
        self._store.mark_saved()
        self._store.set(replace(self._store.session, workspace_path=path))
        self._put_away()
        self.used.emit(path)
        self.saved.emit(path)
        cursor = self._store.session.cursor
        if not (cursor.file or cursor.source.name == CHART_NAME):
            self.remarked.emit(
                f"{path.name} does not hold the image, which has no file. To keep that, export it."
            )

    def autosave(self) -> None:
        """Write unsaved work to the state folder now."""
        try:
            self._keep_unsaved()
        except (TileloupeError, OSError) as error:
            if not self._has_complained:
                self.reported.emit(f"Work is not safe from a crash: {cause_of(error)}")
            self._has_complained = True

    def put_away_to_close(self) -> bool:
        """Leave any unsaved work among `unsaved_work`. If that fails, it says why and is False."""
        try:
            self._keep_unsaved()
        except (TileloupeError, OSError) as error:
            reason = f"The image stays open, since unsaved work cannot be kept: {cause_of(error)}"
            self._offer(reason, "Save as…", self._ask_to_save)
            return False
        self._loading.cancel()
        if self._autosaves and not self._is_saved:
            if not (cursor := self._store.session.cursor).file:
                self._unfiled[self._autosaves.own_file()] = cursor.image
            self._autosaves.let_go(keeps_work=True)
            kept = self._autosaves.left_behind()
            self._unfiled = {path: each for path, each in self._unfiled.items() if path in kept}
        return True

    def unsaved_work(self, most: int | None = None) -> list[UnsavedWork]:
        """Newest first."""
        paths = self._autosaves.left_behind() if self._autosaves else []
        return list(map(self._described, paths[:most]))

    def recover(self, at_once: bool) -> None:
        """Restore what a crash has left, or only offer to if the window has other work."""
        if not (crashed := self._autosaves.claim_crashed() if self._autosaves else []):
            return
        restore = partial(self._open_unsaved, crashed[0])
        if at_once:
            restore()
        else:
            reason = f"A crash has left unsaved work: {self._described(crashed[0])}"
            self._offer(reason, "Restore", restore)

    def close(self) -> None:
        self._put_away()
        self._autosaves = None

    def _put_away(self) -> None:
        """Unsaved work stays in the state folder, so that closing needs no question."""
        self.autosave()
        if self._autosaves:
            self._autosaves.let_go(keeps_work=not self._is_saved)

    def _keep_unsaved(self) -> None:
        self._autosave_timer.stop()
        if not self._autosaves:
            return
        if self._is_saved:
            self._autosaves.let_go(keeps_work=False)
        else:
            self._write(self._autosaves.own_file())
        if self._restored_from:
            self._restored_from.unlink(missing_ok=True)
            self._restored_from = None

    def _described(self, path: Path) -> UnsavedWork:
        image = self._unfiled.get(path)
        name, when = image.name if isinstance(image, Source) else "no file", ""
        with suppress(OSError, TileloupeError, LookupError, TypeError, ValueError):
            when = f"{datetime.fromtimestamp(path.stat().st_mtime):%d %b %H:%M}"
            name = Path(recipe.read(path)["image"][0]["path"]).name
        return UnsavedWork(name, when, partial(self._open_unsaved, path))

    def _note_change(self) -> None:
        if self._autosaves and not (self._autosave_timer.isActive() or self._is_saved):
            self._autosave_timer.start(_AUTOSAVE_MS)

    def _write(self, path: Path) -> None:
        """With the limits that automatic contrast has found, so that it reopens as it looks."""
        workspace.save(path, self._store.session.with_display(self._status.value.contrast))

    def _open(self, opening: _Opening) -> None:
        self._loading.start(partial(_load, opening, self._store.session.catalog, self._limits))

    def _open_unsaved(self, path: Path) -> None:
        self._open(_Opening(path, loads_kernels=True, is_unsaved=True))

    def _on_loaded(self, opening: _Opening, found: Workspace | TileloupeError) -> None:
        if isinstance(found, Workspace):
            self.show(found, opening.is_unsaved)
        elif isinstance(found, NeedsKernels):
            self._offer(str(found), "Load it", partial(self.open, opening.path, True))
        else:
            self._offer(str(found), "Locate…", partial(self._locate, opening))

    def _offer(self, reason: str, text: str, run: Callable[[], None]) -> None:
        self.remarked.emit(reason)
        self.offered.emit(text, run)

    def _locate(self, opening: _Opening) -> None:
        # An image is most likely near its workspace, unless that is in the state folder.
        near = self._store.session.cursor.folder if opening.is_unsaved else opening.path.parent
        title, folder = "Locate the image", str(near.absolute())
        if name := QFileDialog.getOpenFileName(self._parent, title, folder, FILE_TYPES)[0]:
            self._open(opening._replace(found_at=Path(name)))

    def _suggested_path(self) -> Path:
        session = self._store.session
        return session.workspace_path or session.cursor.beside(".workspace.toml")

    def _ask_to_open(self) -> None:
        folder = str(self._store.session.cursor.folder.absolute())
        name, _ = QFileDialog.getOpenFileName(self._parent, "Open workspace", folder, _WORKSPACES)
        if name:
            self.open(Path(name))

    def _save(self) -> None:
        if path := self._store.session.workspace_path:
            self.save(path)
        else:
            self._ask_to_save()

    def _ask_to_save(self) -> None:
        suggested = str(self._suggested_path())
        if path := ask_where_to_save(self._parent, "Save workspace", suggested, _WORKSPACES):
            self.save(path)

    def _list_unsaved(self) -> None:
        menu, tip = self.unsaved_menu, "Work that was left without saving"
        menu.clear()
        works = self.unsaved_work()
        fill(menu, [command(menu, menu_text(str(work)), "", tip, work.restore) for work in works])
        if not works:
            menu.addAction("none").setEnabled(False)


def _load(
    opening: _Opening, catalog: Catalog, limits: Limits, _token: Token
) -> tuple[_Opening, Workspace | TileloupeError]:
    """An error that the user can mend with one click is an answer, and any other is raised."""
    path, loads_kernels, _, found_at = opening
    try:
        return opening, workspace.load(path, catalog, limits, loads_kernels, found_at)
    except (NeedsKernels, LacksImage) as error:
        return opening, error
