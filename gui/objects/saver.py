"""The commands that write the objects' table, summary, labels and outlines."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import attrgetter
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from tileloupe.gui.actions import command
from tileloupe.gui.objects.counter import CountState
from tileloupe.gui.pipeline.count import Count
from tileloupe.gui.save_dialog import ask_where_to_save
from tileloupe.gui.session.watched import Watched
from tileloupe.gui.task import LatestTask
from tileloupe.kernels.chain.steps import side_files
from tileloupe.kernels.objects import sheet
from tileloupe.kernels.objects.geojson import outline_file
from tileloupe.kernels.objects.label_image import write_labels
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.writers.output_path import refuse_replacing

_Write = Callable[[Count, Path, Token], None]


def _write_table(count: Count, path: Path, token: Token) -> None:
    found, done = count.selection, 0
    with sheet.sheet_file(path, [*sheet.PLACE_COLUMNS, *found.columns]) as file:
        for table in found.tables():
            token.report(done / max(found.count, 1))
            file.write(sheet.lines(table, count.query.cursor.source.name, count.position))
            done += len(table["label"])


def _write_summary(count: Count, path: Path, _token: Token) -> None:
    row = sheet.summary_row(count.selection, count.query.cursor.source.name, count.position)
    sheet.write_summary(path, [row])


def _write_labels(count: Count, path: Path, token: Token) -> None:
    found = count.selection
    notes = replace(found.shape.metadata, pixel_size=found.pixel)
    write_labels(path, replace(found.shape, axes=(), metadata=notes), lambda _: found, token)


def _write_outlines(count: Count, path: Path, token: Token) -> None:
    with outline_file(path) as outlines:
        outlines.add(count.selection, count.placement, count.position, token)


_KINDS = (
    ("table", "_objects.csv", "CSV (*.csv)", _write_table),
    ("summary", "_objects_summary.csv", "CSV (*.csv)", _write_summary),
    ("labels", "_labels.tif", "Label images (*.tif *.png *.npy)", _write_labels),
    ("outlines", "_outlines.geojson", "GeoJSON (*.geojson)", _write_outlines),
)


class ObjectSaver(QObject):
    """The commands that save a complete count. A worker writes one file at a time."""

    advanced = Signal(str, float)
    saved = Signal(object)
    """Carries the Path."""
    failed = Signal(str)

    def __init__(self, state: Watched[CountState], parent: QWidget) -> None:
        super().__init__(parent)
        self._state, self._parent, self._text = state, parent, ""
        self.task = LatestTask(self, is_long=True)
        self.actions = [
            command(
                self,
                f"Save objects' {noun}…",
                "",
                "For the frame on show",
                partial(self._ask, noun, ending, kinds, write),
            )
            for noun, ending, kinds, write in _KINDS
        ]
        self.task.progressed.connect(lambda share: self.advanced.emit(self._text, share))
        self.task.answered.connect(self.saved)
        self.task.failed.connect(self.failed)
        self.task.finished.connect(self._offer)
        state.watch(attrgetter("whole"), self._offer)

    def _offer(self) -> None:
        for action in self.actions:
            action.setEnabled(bool(self._state.value.whole) and self.task.is_done)

    def _ask(self, noun: str, ending: str, kinds: str, write: _Write) -> None:
        # Now, since playback or a live array goes on while the dialog is open.
        if not (count := self._state.value.whole):
            return
        suggested = str(count.query.cursor.beside(ending))
        if path := ask_where_to_save(self._parent, f"Save {noun}", suggested, kinds):
            self._text = f"Writing {path.name}"
            self.task.start(partial(_save, write, count, path))
            self.advanced.emit(self._text, 0)
            self._offer()


def _save(write: _Write, count: Count, path: Path, token: Token) -> Path:
    query = count.query
    file, labels = query.cursor.file, query.options.from_labels
    inputs = [
        *(file.paths if file else ()),
        *side_files(query.chain),
        *([labels.path] if labels else ()),
    ]
    refuse_replacing(path, inputs, overwrite=True)
    write(count, path, token)
    return path
