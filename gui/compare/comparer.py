"""Choosing what the canvas's second pane shows."""

from dataclasses import dataclass, replace
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QFileDialog

from tileloupe.gui.actions import command, switch
from tileloupe.gui.files.opener import FILE_TYPES, Opener
from tileloupe.gui.files.showing import Showing
from tileloupe.gui.filters.chain_files import ChainFiles
from tileloupe.gui.history import History
from tileloupe.gui.view.canvas import Canvas
from tileloupe.gui.view.versus import Rival
from tileloupe.kernels.chain import Chain, enabled_steps
from tileloupe.kernels.statistics.similarity import check_alike
from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.image import ImageFile
from tileloupe.tiles.limits import Limits
from tileloupe.tiles.source import Source


@dataclass(frozen=True)
class Reference:
    chain: Chain | None = ()
    """None follows the chain that is being edited."""
    file: ImageFile | None = None
    """None is the image that is open."""


ORIGINAL = Reference()


class Comparer(QObject):
    changed = Signal()
    failed = Signal(str)

    def __init__(
        self, canvas: Canvas, showing: Showing, chains: ChainFiles, history: History, limits: Limits
    ) -> None:
        super().__init__(canvas)
        self._canvas, self._showing, self._chains, self._history = canvas, showing, chains, history
        self.reference: Reference | None = None
        self._other: Showing | None = None
        self._opener = Opener(None, (), limits, self)
        self._opener.opened.connect(self._take_file)
        self._opener.failed.connect(self.failed)
        showing.series_changed.connect(self._follow)
        showing.frame_changed.connect(self._follow)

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
        self.end = command(
            self, "Stop &comparing", "Shift+B", "Show one picture", self.stop, "close"
        )
        self.starters = self.before, pin, self.swap, recipe, file, self.filters_both
        self._show_choice()

    @property
    def labels(self) -> tuple[str, str]:
        """Of the left side and the right."""
        reference, is_filtered = self.reference or ORIGINAL, enabled_steps(self._chains.chain)
        if not reference.file:
            return ("Before", "After") if reference == ORIGINAL else ("Pinned chain", "This chain")
        mark = " + filters" * bool(is_filtered)
        names = reference.file.path.name, self._showing.source.name
        if own := self._showing.file:
            other, this = (each.path.absolute() for each in (reference.file, own))
            if other.parent != this.parent:
                folder = f"{this.parent.name}/" * (this.name == other.name)
                names = f"{other.parent.name}/{other.name}", folder + names[1]
        return names[0] + mark * (reference.chain is None), names[1] + mark

    def compare(self, reference: Reference | None) -> None:
        """A chain or a file is work, whereas a glance at the original is no edit."""
        before = self.reference
        self.restore(reference)
        if before != reference and not {before, reference} <= {None, ORIGINAL}:
            self._history.note("the comparison", self.restore, before, reference)

    def restore(self, reference: Reference | None) -> None:
        self._opener.watch(file := reference.file if reference else None)
        if self._other and self._other.file is not file:
            self._other.close()
            self._other = None
        if file and not self._other:
            self._other = Showing(file, self)
        self.reference = reference
        self._canvas.compare_with(None)
        self._follow()
        self._show_choice()
        self.changed.emit()

    def close(self) -> None:
        self.restore(None)
        self._opener.stop()

    def stop(self) -> None:
        self.compare(None)

    def open_file(self, path: Path) -> None:
        self._opener.open([path])

    def _take_file(self, file: ImageFile, is_reloaded: bool) -> None:
        reference = Reference(None if self.filters_both.isChecked() else (), file)
        (self.restore if is_reloaded else self.compare)(reference)

    def _follow(self) -> None:
        """A file that does not suit this image is kept for the next one, which it may."""
        if not self.reference:
            return
        try:
            source = self._matching_frame(self._other) if self._other else None
        except ImageError as error:
            self._canvas.compare_with(None)
            self.failed.emit(str(error))
        else:
            self._canvas.compare_with(Rival(chain=self.reference.chain, source=source))

    def _matching_frame(self, other: Showing) -> Source:
        own = self._showing
        series = own.series if own.series < len(other.series_names) else 0
        if other.series != series:
            other.show_series(series)
        # One frame can be the reference for a whole stack.
        axes = (own.stack.axes, other.stack.axes) if other.stack.positions > 1 else ((), ())
        check_alike(own.source, other.source, axes)
        if other.stack.positions > 1 and other.position != own.position:
            other.show_position(own.position)
        return other.source

    def _show_choice(self) -> None:
        reference = self.reference
        self.before.setChecked(reference == ORIGINAL)
        self.swap.setEnabled(bool(reference and not reference.file and reference != ORIGINAL))
        self.filters_both.setEnabled(bool(reference and reference.file))
        if reference and reference.file:
            self.filters_both.setChecked(reference.chain is None)

    def _on_before(self, is_on: bool) -> None:
        if is_on != (self.reference == ORIGINAL):
            self.compare(ORIGINAL if is_on else None)

    def _on_filters_both(self, is_on: bool) -> None:
        if self.reference and self.reference.file and is_on != (self.reference.chain is None):
            self.compare(replace(self.reference, chain=None if is_on else ()))

    def _pin(self) -> None:
        self.compare(Reference(self._chains.chain))

    def _swap(self) -> None:
        pinned = (self.reference or ORIGINAL).chain or ()
        self._history.beginMacro("swapping the chains")
        self._pin()
        self._chains.propose(pinned)
        self._history.endMacro()

    def _ask_for_recipe(self) -> None:
        if (chain := self._chains.ask_for_recipe("Compare with a recipe")) is not None:
            self.compare(Reference(chain))

    def _ask_for_file(self) -> None:
        folder = str(self._showing.beside("").parent)
        if name := QFileDialog.getOpenFileName(self._canvas, "Compare with", folder, FILE_TYPES)[0]:
            self.open_file(Path(name))
