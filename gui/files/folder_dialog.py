"""Asking which folder the chain is to be applied to, and showing what went wrong in it."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFormLayout,
    QLineEdit,
    QPlainTextEdit,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from tileloupe.gui.files.folder_run import MEMORY_SHARE, BatchRun, FolderRun
from tileloupe.gui.text import form_row, plain_label
from tileloupe.kernels.chain.steps import Chain, enabled_steps
from tileloupe.kernels.export.options import Options
from tileloupe.tiles.limits import Limits
from tileloupe.tiles.paths import is_folder
from tileloupe.tiles.sample_types import SAMPLE_TYPES
from tileloupe.tiles.writers import FORMATS


class FolderDialog(QDialog):
    """The dialog that asks which folder the chain is to be applied to."""

    def __init__(self, parent: QWidget, folder: Path, chain: Chain, limits: Limits) -> None:
        super().__init__(parent)
        self.setWindowTitle("Apply to folder")
        self._chain, self._limits = chain, limits.shared_among(MEMORY_SHARE)
        self.folder, self.output = QLineEdit(str(folder)), QLineEdit(str(folder / "filtered"))
        self._first_folder = folder
        self.format, self.dtype = QComboBox(), QComboBox()
        self.format.addItem("Each file's own, or else TIFF")
        for kind in FORMATS:
            self.format.addItem(kind.name, kind.suffixes[0])
        self.dtype.addItems(["Each image's own", *SAMPLE_TYPES])
        self.overwrite = QCheckBox("Replace results that differ")
        self.overwrite.setToolTip("What this chain has made from the same input is always skipped")
        steps = plain_label(", ".join(s.filter.name for s in enabled_steps(chain)) or "none")
        self.complaint = plain_label()
        self._form = form = QFormLayout(self)
        form.addRow("Filters", steps)
        for label, field in (("Images in", self.folder), ("Results to", self.output)):
            field.setMinimumWidth(360)
            field.setAccessibleName(label)
            browse = QPushButton("Browse…", autoDefault=False)
            browse.clicked.connect(partial(self._browse, label, field))
            form.addRow(label, form_row(field, browse))
        form.addRow("Format", self.format)
        form.addRow("Sample type", self.dtype)
        form.addRow("", self.overwrite)
        for text in (steps, self.complaint):
            text.setWordWrap(True)
        form.addRow(self.complaint)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.start = buttons.addButton("Apply", QDialogButtonBox.ButtonRole.AcceptRole)
        buttons.accepted.connect(self._accept_if_possible)
        buttons.rejected.connect(self.reject)
        form.addRow(buttons)

    def point_to_table(self, table: QAction) -> None:
        """Add a line with a button that leaves the dialog for that command."""
        button = QPushButton(table.text().replace("&", ""), autoDefault=False)
        button.clicked.connect(self.reject)
        button.clicked.connect(table.trigger)
        words = plain_label("This writes filtered images. To count their objects:")
        self._form.insertRow(0, form_row(words, button))

    @property
    def batch(self) -> FolderRun:
        folder, output = (Path(f.text().strip()).expanduser() for f in (self.folder, self.output))
        dtype = self.dtype.currentText() if self.dtype.currentIndex() else None
        options = Options(dtype=dtype, overwrite=self.overwrite.isChecked())
        suffix = self.format.currentData()
        # A relative one is meant as a folder among the images.
        return FolderRun(folder, folder / output, suffix, self._chain, options, self._limits)

    def _browse(self, title: str, field: QLineEdit) -> None:
        # The results' folder is not there yet, and a dialog would then start anywhere.
        typed = (each.text().strip() for each in (field, self.folder))
        start = next(filter(is_folder, typed), str(self._first_folder))
        if name := QFileDialog.getExistingDirectory(self, title, start):
            field.setText(name)

    def _accept_if_possible(self) -> None:
        try:
            batch = self.batch
            if not (self.folder.text().strip() and batch.folder.is_dir()):
                self.complaint.setText(f"There is no folder {self.folder.text()}")
            elif batch.output.resolve() == batch.folder.resolve() or batch.output.is_file():
                self.complaint.setText("The results need a folder of their own")
            else:
                self.accept()
        except (OSError, RuntimeError) as error:
            self.complaint.setText(str(error))


def show_remarks(parent: QWidget, batch: BatchRun) -> None:
    dialog = QDialog(parent)
    dialog.setWindowTitle("Failures and notes")
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    QVBoxLayout(dialog).addWidget(QPlainTextEdit("\n".join(batch.remarks), readOnly=True))
    dialog.resize(760, 320)
    dialog.show()
