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

from tileloupe.gui.files.size_fields import SizeFields
from tileloupe.gui.session.session import Session
from tileloupe.gui.text import form_row, plain_label
from tileloupe.gui.view.figure import Area, Figure
from tileloupe.gui.view.still import Still
from tileloupe.kernels.chain.steps import side_files
from tileloupe.kernels.export.options import Options
from tileloupe.tiles.errors import TileloupeError
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.image import checked_region
from tileloupe.tiles.sample_types import SAMPLE_TYPES
from tileloupe.tiles.source import bounds_of
from tileloupe.tiles.writers import FORMATS, ExportError, format_for, format_named
from tileloupe.tiles.writers.output_path import refuse_replacing

_WHOLE, _VIEW, _TYPED = "The whole image", "What is in view", "Typed coordinates"
_FIGURE = "A figure, with overlays and any comparison"
_PLAIN = "The plain image at full resolution, without overlays or comparison"
_OWN_TYPE = "The image's own"
_FILE_TYPES = ";;".join(f"{k.name} ({' '.join(f'*{s}' for s in k.suffixes)})" for k in FORMATS)


class ExportDialog(QDialog):
    """The dialog that asks what to export, and where."""

    def __init__(
        self, parent: QWidget, session: Session, in_view: Rect, still: Still | None
    ) -> None:
        """With a `still`, it exports as shown."""
        super().__init__(parent)
        self.setWindowTitle("Export as shown" if still else "Export")
        cursor, display = session.shown, still.session.display.display if still else None
        self._series, self._position, self._display = cursor.series, cursor.position, display
        self._inputs, self._still = _files_of(session), still
        self._bounds = bounds_of(cursor.source)
        self._has_frames = cursor.stack.positions > 1
        self.path = QLineEdit(str(cursor.beside("_shown.png" if display else "_filtered.tif")))
        self.path.setMinimumWidth(360)
        self.path.setAccessibleName("File")
        browse = QPushButton("Browse…", autoDefault=False)
        self.area, self.frames, self.dtype, self.compression = (QComboBox() for _ in range(4))
        self._areas = _areas_of(session, in_view)
        self.area.addItems([*self._areas, _TYPED])
        self.area.setCurrentText(_VIEW if still else _WHOLE)
        self.content = QComboBox()
        self.content.addItems([_FIGURE, _PLAIN])
        self.size_fields = SizeFields(still.pictures if still else 1)
        self.region = [QSpinBox(prefix=f"{name} ") for name in ("x", "y", "w", "h")]
        for box, most in zip(self.region, (*self._bounds[2:],) * 2, strict=True):
            box.setMaximum(most)
            box.setAccessibleName(f"The area's {box.prefix().strip()}")
        self.frames.addItems(["All frames of this series", "This frame only"])
        self.frames.setCurrentIndex(display is not None)
        self.overwrite = QCheckBox("Replace the file if it exists")
        self.complaint = plain_label()
        self._scale_bar_remark = plain_label(_why_no_scale_bar(still) if still else "")
        self.complaint.setWordWrap(True)
        kinds = QDialogButtonBox.StandardButton
        buttons = QDialogButtonBox(kinds.Save | kinds.Cancel)
        self._form = form = QFormLayout(self)
        form.addRow("File", form_row(self.path, browse))
        form.addRow("Content", self.content)
        form.addRow("Area", self.area)
        form.addRow("", form_row(*self.region))
        form.addRow("Size", self.size_fields)
        form.addRow("Frames", self.frames)
        form.addRow("Sample type", self.dtype)
        form.addRow("Compression", self.compression)
        form.addRow("Scale bar", self._scale_bar_remark)
        form.addRow("", self.overwrite)
        form.addRow(self.complaint)
        form.addRow(buttons)
        form.setRowVisible(self.content, still is not None)
        form.setRowVisible(self.dtype, display is None)
        buttons.accepted.connect(self._accept_if_possible)
        buttons.rejected.connect(self.reject)
        browse.clicked.connect(self._browse)
        self.path.textChanged.connect(self._offer_what_the_format_has)
        self.area.currentIndexChanged.connect(self._show_area)
        self.content.currentIndexChanged.connect(self._show_content)
        for box in self.region:
            box.valueChanged.connect(self._suggest_size)
        self._offer_what_the_format_has()
        self._show_content()
        self._show_area()

    @property
    def output(self) -> Path:
        return Path(self.path.text().strip()).expanduser()

    @property
    def figure(self) -> Figure | None:
        """None unless a figure is to be written."""
        is_figure = self._still and self.content.currentText() == _FIGURE
        return self.size_fields.figure if is_figure else None

    @property
    def _box(self) -> Rect:
        return Rect(*(box.value() for box in self.region))

    @property
    def options(self) -> Options:
        compression, overwrite = self.compression.currentText() or None, self.overwrite.isChecked()
        if self.figure:  # Its pixels are finished, and need only be written.
            return Options("cpu", compression=compression, overwrite=overwrite)
        has_type = self._display is None and self.dtype.currentIndex() > 0
        return Options(
            dtype=self.dtype.currentText() if has_type else None,
            compression=compression,
            region=self._box,
            series=self._series,
            position=self._position if self.frames.currentIndex() else None,
            as_shown=self._display is not None,
            display=self._display,
            overwrite=overwrite,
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

    def _show_content(self) -> None:
        self._form.setRowVisible(self.size_fields, self.figure is not None)
        self._form.setRowVisible(self.frames, self._has_frames and self.figure is None)
        remark = self._scale_bar_remark
        self._form.setRowVisible(remark, bool(self.figure and remark.text()))

    def _show_area(self) -> None:
        """Typing starts from the rectangle that was chosen before."""
        chosen = self._areas.get(self.area.currentText())
        for box, value in zip(self.region, chosen or self._box, strict=True):
            box.setValue(value)
            box.setEnabled(chosen is None)
        self._suggest_size()

    def _suggest_size(self) -> None:
        if self._still:
            area = self._still.view if self.area.currentText() == _VIEW else Area(*self._box)
            if area.width and area.height:
                self.size_fields.suggest_for(area)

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
            checked_region(self._box, self._bounds[2:], "the image")
            if self.figure:
                self.figure.check_size()
        except (TileloupeError, OSError, RuntimeError) as error:
            self.complaint.setText(str(error))
        else:
            self.accept()


def _why_no_scale_bar(still: Still) -> str:
    """Empty if its figure will have one."""
    if not still.session.pixel_size:
        return "None, as the pixel size is unknown. Set it with Measure > Pixel size."
    return "" if "scale" in still.overlays else "None, as it is switched off in the View menu."


def _areas_of(session: Session, in_view: Rect) -> dict[str, Rect]:
    """The rectangles on offer, by their names."""
    bounds, region = bounds_of(session.shown.source), session.shown_regions.selected
    areas = {_WHOLE: bounds, _VIEW: in_view}
    if region:
        areas[f"The selected region, {region.name}"] = region.box
    return {name: part for name, area in areas.items() if (part := area.clipped(bounds)).area}


def _files_of(session: Session) -> list[Path]:
    """All that the picture is made from."""
    paths, reference = list(side_files(session.chain)), session.reference
    if reference:
        paths += side_files(reference.chain or ())
    files = session.cursor.file, reference.file if reference else None
    return paths + [path for file in files if file for path in file.paths]
