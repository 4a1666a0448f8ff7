"""Asking what to export, and where."""

from pathlib import Path

from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFormLayout,
    QLineEdit,
    QPushButton,
    QSpinBox,
    QWidget,
)

from tileloupe.gui.session.cursor import ImageCursor
from tileloupe.gui.text import plain_label, side_by_side
from tileloupe.kernels.export.options import Options
from tileloupe.tiles.display import Display
from tileloupe.tiles.errors import TileloupeError
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.image import checked_region
from tileloupe.tiles.pixels import SAMPLE_TYPES
from tileloupe.tiles.source import bounds_of
from tileloupe.tiles.writers import FORMATS, ExportError, format_for, format_named
from tileloupe.tiles.writers.output_path import refuse_replacing

_OWN_TYPE = "The image's own"
_FILE_TYPES = ";;".join(f"{k.name} ({' '.join(f'*{s}' for s in k.suffixes)})" for k in FORMATS)


class ExportDialog(QDialog):
    """The dialog that asks what to export, and where."""

    def __init__(
        self, parent: QWidget, cursor: ImageCursor, in_view: Rect, display: Display | None
    ) -> None:
        """With a `display`, it exports as shown."""
        super().__init__(parent)
        self.setWindowTitle("Export as shown" if display else "Export")
        self._series, self._position, self._display = cursor.series, cursor.position, display
        self._inputs = cursor.file.paths if cursor.file else ()
        self._bounds = bounds_of(cursor.source)
        self._in_view = in_view.clipped(self._bounds)
        self.path = QLineEdit(str(cursor.beside("_shown.png" if display else "_filtered.tif")))
        self.path.setMinimumWidth(360)
        browse = QPushButton("Browse…", autoDefault=False)
        self.area, self.frames, self.dtype, self.compression = (QComboBox() for _ in range(4))
        self.area.addItems(["The whole image", "What is in view", "A region"])
        self.region = [QSpinBox(prefix=f"{name} ") for name in ("x", "y", "w", "h")]
        for box, most in zip(self.region, (*self._bounds[2:],) * 2, strict=True):
            box.setMaximum(most)
        self.frames.addItems(["All frames of this series", "This frame only"])
        self.frames.setCurrentIndex(display is not None)
        self.overwrite = QCheckBox("Replace the file if it exists")
        self.complaint = plain_label()
        self.complaint.setWordWrap(True)
        kinds = QDialogButtonBox.StandardButton
        buttons = QDialogButtonBox(kinds.Save | kinds.Cancel)
        form = QFormLayout(self)
        form.addRow("File", side_by_side(self.path, browse))
        form.addRow("Area", self.area)
        form.addRow("", side_by_side(*self.region))
        form.addRow("Frames", self.frames)
        form.addRow("Sample type", self.dtype)
        form.addRow("Compression", self.compression)
        form.addRow("", self.overwrite)
        form.addRow(self.complaint)
        form.addRow(buttons)
        form.setRowVisible(self.frames, cursor.stack.positions > 1)
        form.setRowVisible(self.dtype, display is None)
        buttons.accepted.connect(self._accept_if_possible)
        buttons.rejected.connect(self.reject)
        browse.clicked.connect(self._browse)
        self.path.textChanged.connect(self._offer_what_the_format_has)
        self.area.currentIndexChanged.connect(self._show_area)
        self._offer_what_the_format_has()
        self._show_area()

    @property
    def output(self) -> Path:
        return Path(self.path.text().strip()).expanduser()

    @property
    def options(self) -> Options:
        has_type = self._display is None and self.dtype.currentIndex() > 0
        return Options(
            dtype=self.dtype.currentText() if has_type else None,
            compression=self.compression.currentText() or None,
            region=Rect(*(box.value() for box in self.region)),
            series=self._series,
            position=self._position if self.frames.currentIndex() else None,
            as_shown=self._display is not None,
            display=self._display,
            overwrite=self.overwrite.isChecked(),
        )

    def _offer_what_the_format_has(self) -> None:
        kind = format_named(Path(self.path.text().strip()))
        types = (_OWN_TYPE, *(kind.sample_types if kind else SAMPLE_TYPES))
        for box, names in ((self.dtype, types), (self.compression, kind and kind.compressions)):
            chosen = box.currentText()
            box.clear()
            box.addItems(names or ())
            box.setCurrentText(chosen)
            box.setEnabled(bool(names))

    def _show_area(self) -> None:
        choice = self.area.currentIndex()
        for box, value in zip(self.region, self._in_view if choice else self._bounds, strict=True):
            box.setValue(value)
            box.setEnabled(choice == 2)

    def _browse(self) -> None:
        # The file dialog asks before it replaces anything.
        if name := QFileDialog.getSaveFileName(self, "Export to", self.path.text(), _FILE_TYPES)[0]:
            self.path.setText(name)
            self.overwrite.setChecked(Path(name).exists())

    def _accept_if_possible(self) -> None:
        try:
            format_for(self.output)
            refuse_replacing(self.output, self._inputs, overwrite=True)
            if self.output.exists() and not self.overwrite.isChecked():
                raise ExportError(f"{self.output.name} exists; tick the box to replace it")
            checked_region(self.options.region or self._bounds, self._bounds[2:], "the image")
        except (TileloupeError, OSError, RuntimeError) as error:
            self.complaint.setText(str(error))
        else:
            self.accept()
