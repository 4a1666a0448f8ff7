"""The commands that export the image or a folder, and their dialogs."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import attrgetter

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QDialog, QWidget

from tileloupe.gui.actions import command
from tileloupe.gui.files.export_dialog import ExportDialog
from tileloupe.gui.files.exporter import Exporter
from tileloupe.gui.files.figure_drawing import FigureDrawing
from tileloupe.gui.files.folder_dialog import FolderDialog, show_remarks
from tileloupe.gui.files.folder_run import BatchRun
from tileloupe.gui.files.table_dialog import TableDialog
from tileloupe.gui.session.session import Session
from tileloupe.gui.view.canvas import Canvas
from tileloupe.gui.view.still import Still
from tileloupe.tiles.limits import Limits


class Exports(QObject):
    """The export commands. Each asks what to write, and starts the exporter on it."""

    refused = Signal(str)
    offered = Signal(str, object)
    """Carries the text of a button for the notice on show, and what the button calls."""

    def __init__(
        self, canvas: Canvas, take_still: Callable[[], Still], limits: Limits, parent: QWidget
    ) -> None:
        super().__init__(parent)
        self._canvas, self._store, self._take_still = canvas, canvas.store, take_still
        self._limits, self._parent = limits, parent
        self.exporter = Exporter(self)
        self.exporter.batch_ended.connect(self._offer_remarks)
        self.dialog: QDialog | None = None
        tip = "Write the result to a file"
        self.export = command(self, "&Export…", "Ctrl+E", tip, self.ask_to_export, "export")
        tip, run = "Write a figure of what is shown", partial(self.ask_to_export, as_shown=True)
        self.export_as_shown = command(self, "Export as s&hown…", "Ctrl+Shift+E", tip, run)
        tip, icon = "Filter every image of a folder", "folder-play-outline"
        self.apply = command(self, "Apply to &folder…", "Ctrl+B", tip, self.ask_to_apply, icon)
        tip = "Count every image of the folder as this one is counted, into one table"
        self.table = command(self, "&Table for the folder…", "", tip, self.ask_for_table)
        self._store.watch(attrgetter("counts_objects", "cursor.image"), self._offer_table)

    def ask_to_export(self, as_shown: bool = False) -> None:
        if not self._is_free():
            return
        session, still = self._store.session, self._take_still() if as_shown else None
        if not as_shown:  # It is of the result, and not of the original that lies under outlines.
            session = replace(session, chain=session.result_chain, counts_objects=False)
        in_view = self._canvas.status.value.viewport.image_region
        dialog = ExportDialog(self._parent, session, in_view, still)
        dialog.accepted.connect(lambda: self._start(dialog, session, still))
        self._open(dialog)

    def _start(self, dialog: ExportDialog, session: Session, still: Still | None) -> None:
        if still and (figure := dialog.figure):
            drawing = FigureDrawing(
                self._canvas, still, still.exact(figure), self._limits.gpu_cache
            )
            self.exporter.start_figure(drawing, dialog.output, dialog.options)
        else:
            cursor = session.cursor
            # Not the window's own stack of a lazy array, which reads what fails as black.
            image = cursor.file or (cursor.opened.stack() if cursor.opened else cursor.stack)
            self.exporter.start(image, session.shown_chain, dialog.output, dialog.options)

    def ask_to_apply(self) -> None:
        if self._is_free():
            session = self._store.session
            folder = session.cursor.folder.absolute()
            dialog = FolderDialog(self._parent, folder, session.result_chain, self._limits)
            if self.table.isEnabled():
                dialog.point_to_table(self.table)
            dialog.accepted.connect(lambda: self.exporter.start_batch(dialog.batch))
            self._open(dialog)

    def ask_for_table(self) -> None:
        session = self._store.session
        if session.object_options.from_labels:
            self.refused.emit(
                "a label image belongs to one image; clear it, or give tileloupe objects a folder "
                "of them with --from-labels"
            )
        elif self._is_free():
            dialog = TableDialog(self._parent, session, self._limits)
            dialog.accepted.connect(lambda: self.exporter.start_batch(dialog.batch))
            self._open(dialog)

    def _offer_table(self) -> None:
        session = self._store.session
        self.table.setEnabled(session.counts_objects and session.cursor.file is not None)

    def _is_free(self) -> bool:
        if self.exporter.is_busy:
            self.refused.emit("an export is under way; wait for it or cancel it")
        return not self.exporter.is_busy

    def _open(self, dialog: QDialog) -> None:
        self.dialog = dialog
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.open()

    def _offer_remarks(self, batch: BatchRun) -> None:
        if batch.remarks:
            self.offered.emit("Details…", partial(show_remarks, self._parent, batch))
