"""Asking where the table of a folder's objects is to go."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFormLayout,
    QLineEdit,
    QPushButton,
    QWidget,
)

from tileloupe.gui.files.folder_run import MEMORY_SHARE
from tileloupe.gui.files.table_run import TableRun, summary_beside
from tileloupe.gui.session.session import Session
from tileloupe.gui.text import form_row, plain_label
from tileloupe.kernels.chain.steps import enabled_steps, side_files
from tileloupe.kernels.export.options import Options
from tileloupe.tiles.errors import TileloupeError
from tileloupe.tiles.limits import Limits
from tileloupe.tiles.writers import ExportError
from tileloupe.tiles.writers.output_path import refuse_replacing


class TableDialog(QDialog):
    """The dialog that says what will be counted in the session's files, and asks for the table."""

    def __init__(self, parent: QWidget, session: Session, limits: Limits) -> None:
        super().__init__(parent)
        self.setWindowTitle("Table for the folder")
        self._session, self._limits = session, limits.shared_among(MEMORY_SHARE)
        self._folder = folder = session.cursor.folder
        self._inputs, self._stacked, images = _inputs_of(session)
        self.path = QLineEdit(str(folder / f"{folder.resolve().name or 'folder'}_objects.csv"))
        self.path.setMinimumWidth(420)
        self.path.setAccessibleName("Table")
        browse = QPushButton("Browse…", autoDefault=False)
        self.overwrite = QCheckBox("Replace the files if they exist")
        self.complaint, self._summary = plain_label(), plain_label()
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.start = buttons.addButton("Count", QDialogButtonBox.ButtonRole.AcceptRole)
        form = QFormLayout(self)
        form.setLabelAlignment(Qt.AlignmentFlag.AlignLeft)
        for name, text in {"Images": images, **_settings_of(session)}.items():
            form.addRow(name, label := plain_label(text))
            label.setWordWrap(True)
        form.addRow("Table", form_row(self.path, browse))
        form.addRow("Summary", self._summary)
        form.addRow("", self.overwrite)
        form.addRow(self.complaint)
        form.addRow(buttons)
        self.complaint.setWordWrap(True)
        browse.clicked.connect(self._browse)
        buttons.accepted.connect(self._accept_if_possible)
        buttons.rejected.connect(self.reject)
        self.path.textChanged.connect(self._name_summary)
        self._name_summary()

    @property
    def batch(self) -> TableRun:
        session = self._session
        table = self._folder / Path(self.path.text().strip()).expanduser()
        options = Options(series=session.cursor.series or None)
        settings = session.chain, session.whole_object_options, options, self._limits
        return TableRun(self._inputs, self._stacked, table, *settings)

    def _name_summary(self) -> None:
        table = Path(self.path.text().strip())
        name = summary_beside(table).name if table.name else "A file"
        self._summary.setText(f"{name} beside it, with a row for each frame")

    def _browse(self) -> None:
        # The tick box asks, since there are two files to replace.
        unasked = QFileDialog.Option.DontConfirmOverwrite
        arguments = "Save the table", self.path.text(), "CSV (*.csv)", "", unasked
        if name := QFileDialog.getSaveFileName(self, *arguments)[0]:
            self.path.setText(name if Path(name).suffix[1:].isalpha() else f"{name}.csv")

    def _accept_if_possible(self) -> None:
        try:
            self._check(self.batch.table)
        except (TileloupeError, OSError, RuntimeError) as error:
            self.complaint.setText(str(error))
        else:
            self.accept()

    def _check(self, table: Path) -> None:
        if table.suffix.lower() != ".csv":
            raise ExportError("The table's name must end in .csv")
        if not table.parent.is_dir():
            raise ExportError(f"There is no folder {table.parent}")
        read = [*self._inputs, *self._stacked, *side_files(self._session.chain)]
        for path in (table, summary_beside(table)):
            refuse_replacing(path, read, overwrite=True)
            if path.exists() and not self.overwrite.isChecked():
                raise ExportError(f"{path.name} exists; tick the box to replace it")


def _inputs_of(session: Session) -> tuple[tuple[Path, ...], tuple[Path, ...], str]:
    """The inputs, the files that follow the one input in a stack, and words for them."""
    file, folder = session.cursor.file, session.cursor.folder
    if file and isinstance(file.location, tuple):
        first, *others = (path.absolute() for path in file.location)
        return (first,), tuple(others), f"The stack of {len(file.location)} files"
    if named := tuple(path.absolute() for path in dict.fromkeys(session.named_files)):
        return named, (), f"The {len(named)} files that were opened together"
    return (folder,), (), f"All in {folder}"


def _settings_of(session: Session) -> dict[str, str]:
    """Words for what is taken from the window to every file."""
    options, series = session.whole_object_options, session.cursor.series
    steps = ", ".join(step.filter.name for step in enabled_steps(session.chain))
    settings = {"Filters": steps or "none", "Pixel size": "Each file's own"}
    if pixel := options.pixel_size:
        settings["Pixel size"] = f"{pixel.x:g} x {pixel.y:g} {pixel.unit}, for every file"
    if inside := options.inside:
        regions = inside[0].name or "A region" if len(inside) == 1 else f"{len(inside)} regions"
        settings["Inside"] = f"{regions}, at the same place in every file"
    if len(session.cursor.series_names) > 1:
        settings["Series"] = f"Number {series} of every file"
    return settings
