"""Choosing which image the session is on: by name, or the next or the previous one."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QFileDialog, QWidget

from tileloupe.gui.actions import command
from tileloupe.gui.files.opener import FILE_TYPES, Opener
from tileloupe.gui.session.store import SessionStore
from tileloupe.gui.task import LatestTask
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.folder import neighbour_of, stack_from
from tileloupe.tiles.image import ImageFile
from tileloupe.tiles.limits import Limits
from tileloupe.tiles.paths import is_folder


class ImageBrowser(QObject):
    """The commands that open images and page through them."""

    picked = Signal(object)
    """Carries the Paths that the user has chosen in the dialog, which may be any kind of file."""
    used = Signal(object)
    """Carries the Path of an image that has been opened by name."""
    failed = Signal(str)

    def __init__(self, store: SessionStore, limits: Limits, parent: QWidget) -> None:
        super().__init__(parent)
        self._store, self._parent = store, parent
        self._place: Path | None = None
        """Where paging goes on from. It passes a bad file too, so that none is a dead end."""
        self.opener = Opener(limits, self)
        self.opener.opened.connect(self._show)
        self.opener.failed.connect(self.failed)
        self.open_action = command(
            self, "&Open…", "Ctrl+O", "Open images", self._ask_for_files, "folder-open-outline"
        )
        tip = "Open a Zarr, a DICOM series, or a folder's first image"
        self.open_folder = command(self, "Open f&older…", "Ctrl+Alt+O", tip, self._ask_for_folder)
        tip = (
            "Open the files that are numbered as this one is, or were opened with it, as one stack"
        )
        self.stack_action = command(self, "", "Ctrl+Alt+K", tip, self._open_stack)
        self._stackable: tuple[Path, ...] = ()
        self._listing = LatestTask(self)
        self._listing.answered.connect(self._offer_stack)
        back, on = partial(self.step, -1), partial(self.step, 1)
        self.steps = [
            command(self, "&Previous file", "PgUp", "Show the image before", back, "chevron-left"),
            command(self, "&Next file", "PgDown", "Show the next image", on, "chevron-right"),
        ]
        store.watch(lambda session: session.cursor.series_id[0], self._follow_image)
        store.watch(lambda session: (session.cursor.file, session.named_files), self._find_stack)

    def open(self, paths: Sequence[Path]) -> None:
        if len(paths) > 1:
            self._place = paths[0]
            self._store.set(self._store.session.with_named_files(paths))
        if paths:
            self.opener.open(paths[0])

    def step(self, by: int) -> None:
        """Go through the files that were opened together, or else through the folder."""
        named = self._store.session.named_files
        if not self._place:
            return
        try:
            if self._place in named:
                self._place = named[(named.index(self._place) + by) % len(named)]
            else:
                self._place = neighbour_of(self._place, by)
        except ImageError as error:
            self.failed.emit(str(error))
        else:
            self.opener.open(self._place, follows_on=True)

    def _ask_for_files(self) -> None:
        folder = str(self._place.parent) if self._place else ""
        names, _ = QFileDialog.getOpenFileNames(self._parent, "Open images", folder, FILE_TYPES)
        self.picked.emit([Path(name) for name in names])

    def _ask_for_folder(self) -> None:
        folder = str(self._place.parent) if self._place else ""
        if name := QFileDialog.getExistingDirectory(self._parent, "Open folder", folder):
            self.picked.emit([Path(name)])

    def _find_stack(self) -> None:
        file, named = self._store.session.cursor.file, self._store.session.named_files
        if not file or isinstance(file.location, tuple):
            self._listing.cancel()
            self._offer_stack(())
            return
        self._stackable, paths = (), named or [file.path]
        self._listing.start(partial(_stackable, paths))

    def _offer_stack(self, files: tuple[Path, ...]) -> None:
        self._stackable = files
        self.stack_action.setText(f"Open {len(files)} files as a stac&k")
        self.stack_action.setVisible(bool(files))

    def _open_stack(self) -> None:
        if self._stackable:
            self.opener.open(self._stackable)

    def _show(self, file: ImageFile, follows_on: bool) -> None:
        session = self._store.session
        if file.location not in session.named_files:
            session = session.with_named_files(())
        self._store.set(session.with_next_image(file) if follows_on else session.with_image(file))
        if not follows_on:
            self.used.emit(file.path)

    def _follow_image(self) -> None:
        file = self._store.session.cursor.file
        self._place = file.path if file else self._place
        self.opener.watch(file)


def _stackable(named: Sequence[Path], _token: Token) -> tuple[Path, ...]:
    if len(named) == 1 and is_folder(named[0]):
        return ()
    try:
        return stack_from(named)
    except ImageError:
        return ()
