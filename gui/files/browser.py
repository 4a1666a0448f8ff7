"""Choosing which image the session is on: by name, or the next or the previous one."""

from collections.abc import Callable, Sequence
from functools import partial
from operator import attrgetter
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QFileDialog, QWidget

from tileloupe.gui.actions import command
from tileloupe.gui.file_watcher import FileWatcher
from tileloupe.gui.files.listing import Listing, listing_beside
from tileloupe.gui.files.opener import FILE_TYPES, Opener
from tileloupe.gui.session.store import SessionStore
from tileloupe.gui.task import LatestTask
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.folder import neighbour_of, stack_from
from tileloupe.tiles.image import ImageFile
from tileloupe.tiles.limits import Limits
from tileloupe.tiles.paths import is_folder
from tileloupe.tiles.source import Source

_WATCH_MS = 1000


class ImageBrowser(QObject):
    """The commands that open images and page through them."""

    picked = Signal(object)
    """Carries the Paths that the user has chosen in the dialog, which may be any kind of file."""
    used = Signal(object)
    """Carries the Path of an image that has been opened by name."""
    failed = Signal(str)
    moved = Signal()
    """The `listing` or the `row` may have changed."""
    opened_several = Signal()
    """The user has opened a folder of images, or several files."""

    def __init__(self, store: SessionStore, limits: Limits, parent: QWidget) -> None:
        super().__init__(parent)
        self._store, self._parent = store, parent
        self._place: Path | None = None
        """Where paging goes on from. It passes a bad file too, so that none is a dead end."""
        self._folder = Path()
        """Where dialogs start: with the image, or else with the last one."""
        self._then: Callable[[], object] | None = None
        self.listing = Listing()
        self._lister, self._folder_watcher = LatestTask(self), FileWatcher(self, _WATCH_MS)
        self._lister.answered.connect(self._take_listing)
        self._folder_watcher.changed.connect(self._follow_place)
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
        self.stack_action.setIconText("Stack")
        self._stackable: tuple[Path, ...] = ()
        self._stack_finder = LatestTask(self)
        self._stack_finder.answered.connect(self._offer_stack)
        back, on = partial(self.step, -1), partial(self.step, 1)
        self.steps = [
            command(self, "&Previous file", "PgUp", "Show the image before", back, "chevron-left"),
            command(self, "&Next file", "PgDown", "Show the next image", on, "chevron-right"),
        ]
        store.watch(lambda session: session.cursor.series_id[0], self._follow_image)
        store.watch(lambda session: (session.cursor.file, session.named_files), self._find_stack)
        store.watch(attrgetter("named_files"), self._follow_place)

    @property
    def row(self) -> int | None:
        """The place in the listing."""
        return self.listing.rows.get(self._place) if self._place else None

    @property
    def stacked(self) -> int:
        """How many files are open as one stack at that place, or else 0."""
        file = self._store.session.cursor.file
        if file and file.path == self._place and isinstance(file.location, tuple):
            return len(file.location)
        return 0

    def open(self, paths: Sequence[Path]) -> None:
        if not paths:
            return
        self._then = None
        if len(paths) > 1:
            self._place = paths[0]
            self._store.set(self._store.session.with_named_files(paths))
            self.opened_several.emit()
        elif is_folder(paths[0]):
            self._then = partial(self._announce_if_inside, paths[0])
        self.opener.open(paths[0])

    def ask_for_image(self, title: str, then: Callable[[], object]) -> None:
        """Call `then` once the image that the user picks is on show."""
        if paths := self._files_from_dialog(title):
            self.open(paths)
            self._then = then

    def show_pasted(self, image: Source) -> None:
        self._store.set(self._store.session.with_named_files(()).with_image(image))

    def go_to(self, path: Path) -> None:
        """Show it as the next of the same job."""
        self._place, self._then = path, None
        self.opener.open(path, follows_on=True)
        self.moved.emit()

    def step(self, by: int) -> None:
        """Go through the files that were opened together, or else through the folder."""
        files, row = self.listing.files, self.row
        try:
            if row is not None and len(files) > 1 and self.listing.is_current:
                self.go_to(files[(row + by) % len(files)])
            elif self._place:
                self.go_to(neighbour_of(self._place, by))
        except ImageError as error:
            self.failed.emit(str(error))

    def _files_from_dialog(self, title: str) -> list[Path]:
        folder = str(self._folder.absolute())
        names, _ = QFileDialog.getOpenFileNames(self._parent, title, folder, FILE_TYPES)
        return [Path(name) for name in names]

    def _ask_for_files(self) -> None:
        self.picked.emit(self._files_from_dialog("Open images"))

    def _ask_for_folder(self) -> None:
        folder = str(self._folder.absolute())
        if name := QFileDialog.getExistingDirectory(self._parent, "Open folder", folder):
            self.picked.emit([Path(name)])

    def _find_stack(self) -> None:
        file, named = self._store.session.cursor.file, self._store.session.named_files
        if not file or isinstance(file.location, tuple):
            self._stack_finder.cancel()
            self._offer_stack(())
            return
        self._stackable, paths = (), named or [file.path]
        self._stack_finder.start(partial(_stackable, paths))

    def _offer_stack(self, files: tuple[Path, ...]) -> None:
        self._stackable = files
        self.stack_action.setText(f"Open {len(files) or 'numbered'} files as a stac&k")
        self.stack_action.setVisible(bool(files))

    def _open_stack(self) -> None:
        if self._stackable:
            self._then = None
            self.opener.open(self._stackable)

    def _show(self, file: ImageFile, follows_on: bool) -> None:
        session = self._store.session
        if file.location not in session.named_files:
            session = session.with_named_files(())
        self._store.set(session.with_next_image(file) if follows_on else session.with_image(file))
        if not follows_on:
            self.used.emit(file.path)
        then, self._then = self._then, None
        if then and not follows_on:
            then()

    def _announce_if_inside(self, folder: Path) -> None:
        """A Zarr or a DICOM series is one image."""
        if self._place != folder:
            self.opened_several.emit()

    def _follow_image(self) -> None:
        file = self._store.session.cursor.file
        self._place = file.path if file else None
        self._folder = file.path.parent if file else self._folder
        self.opener.watch(file)
        self._follow_place()

    def _follow_place(self) -> None:
        place, named = self._place, self._store.session.named_files
        if not place or place in named:
            self._lister.cancel()
            files = tuple(dict.fromkeys(named)) if place else ()
            is_same = (files, None) == (self.listing.files, self.listing.folder)
            self._take_listing(self.listing if is_same else Listing(files))
            return
        if self.listing.folder and self.row is not None and self.listing.is_current:
            self._lister.cancel()
        else:
            self._lister.start(partial(listing_beside, place))
        self.moved.emit()

    def _take_listing(self, listing: Listing) -> None:
        self.listing = listing
        self._folder_watcher.watch([listing.folder] if listing.folder else (), listing.identity)
        self.moved.emit()


def _stackable(named: Sequence[Path], _token: Token) -> tuple[Path, ...]:
    if len(named) == 1 and is_folder(named[0]):
        return ()
    try:
        return stack_from(named)
    except ImageError:
        return ()
