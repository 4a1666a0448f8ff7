"""Choosing what the canvas's second pane shows."""

from collections.abc import Callable
from dataclasses import replace
from operator import attrgetter
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QFileDialog, QWidget

from tileloupe.gui.actions import command, switch
from tileloupe.gui.files.opener import FILE_TYPES, Opener
from tileloupe.gui.session.comparison import ORIGINAL, Reference
from tileloupe.gui.session.session import Session
from tileloupe.gui.session.store import SessionStore
from tileloupe.kernels.chain.steps import Chain
from tileloupe.tiles.image import ImageFile
from tileloupe.tiles.limits import Limits


def compare(store: SessionStore, reference: Reference | None) -> None:
    """Set what the picture is compared with, as an undo step if either reference is undoable."""
    after = replace(store.session, reference=reference)
    if any(each and each.is_undoable for each in (store.session.reference, reference)):
        store.edit("the comparison", after)
    else:
        store.set(after)


class Comparer(QObject):
    """The commands that start and end a comparison with the original, a chain or a file."""

    failed = Signal(str)

    def __init__(
        self,
        store: SessionStore,
        ask_for_recipe: Callable[[str], Chain | None],
        limits: Limits,
        parent: QWidget,
    ) -> None:
        super().__init__(parent)
        self._store, self._ask_for_chain, self._parent = store, ask_for_recipe, parent
        self.opener = Opener(limits, self)
        self.opener.opened.connect(self._take_file)
        self.opener.failed.connect(self.failed)

        tip, icon = "Compare the result with the original", "compare"
        self.before = switch(self, "&Before and after", "B \\", tip, self._on_before, icon)
        tip = "Keep the chain as it is now, and compare further edits with it"
        pin = command(self, "&Pin this chain", "P", tip, self._pin)
        tip = "Go on editing the pinned chain, and pin this one"
        self.swap = command(self, "S&wap the chains", "Shift+P", tip, self._swap)
        recipe = command(self, "With a &recipe…", "", "Compare two chains", self._ask_for_recipe)
        file = command(self, "With a &file…", "Ctrl+D", "Compare two files", self._ask_for_file)
        tip = "Apply the chain to both files"
        self.filters_both = switch(self, "Filter that file &too", "", tip, self._on_filters_both)
        tip = "Show one picture"
        self.end = command(self, "Stop &comparing", "Shift+B", tip, self.stop, "close")
        self.starters = self.before, pin, self.swap, recipe, file, self.filters_both
        store.watch(attrgetter("reference"), self._follow)

    @property
    def _reference(self) -> Reference | None:
        return self._store.session.reference

    def stop(self) -> None:
        compare(self._store, None)

    def open_file(self, path: Path) -> None:
        self.opener.open(path)

    def _take_file(self, file: ImageFile, is_reloaded: bool) -> None:
        reference = Reference(None if self.filters_both.isChecked() else (), file)
        if is_reloaded:
            self._store.set(replace(self._store.session, reference=reference))
        else:
            compare(self._store, reference)

    def _follow(self) -> None:
        reference = self._reference
        self.opener.watch(file := reference.file if reference else None)
        self.before.setChecked(reference == ORIGINAL)
        self.swap.setEnabled(bool(reference and reference.is_undoable and not file))
        self.end.setEnabled(bool(reference))
        self.filters_both.setEnabled(bool(file))
        if reference and file:
            self.filters_both.setChecked(reference.chain is None)

    def _on_before(self, is_on: bool) -> None:
        if is_on != (self._reference == ORIGINAL):
            compare(self._store, ORIGINAL if is_on else None)

    def _on_filters_both(self, is_on: bool) -> None:
        reference = self._reference
        if reference and reference.file and is_on != (reference.chain is None):
            compare(self._store, replace(reference, chain=None if is_on else ()))

    def _pin(self) -> None:
        compare(self._store, Reference(self._store.session.chain))

    def _swap(self) -> None:
        self._store.edit("swapping the chains", _with_chains_swapped(self._store.session))

    def _ask_for_recipe(self) -> None:
        if (chain := self._ask_for_chain("Compare with a recipe")) is not None:
            compare(self._store, Reference(chain))

    def _ask_for_file(self) -> None:
        folder = str(self._store.session.cursor.folder.absolute())
        if name := QFileDialog.getOpenFileName(self._parent, "Compare with", folder, FILE_TYPES)[0]:
            self.open_file(Path(name))


def _with_chains_swapped(session: Session) -> Session:
    pinned = (session.reference or ORIGINAL).chain or ()
    return replace(session, chain=pinned, reference=Reference(session.chain))
