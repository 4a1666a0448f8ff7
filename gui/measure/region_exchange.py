"""The commands that import and export regions."""

from operator import attrgetter
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QFileDialog, QWidget

from tileloupe.gui.actions import command
from tileloupe.gui.measure.region_editor import RegionEditor
from tileloupe.gui.save_dialog import ask_where_to_save
from tileloupe.gui.session.store import SessionStore
from tileloupe.gui.task import LatestTask
from tileloupe.kernels.statistics.region_files import SUFFIXES, read_regions, save_regions
from tileloupe.kernels.statistics.region_report import RegionReport
from tileloupe.tiles.errors import TileloupeError
from tileloupe.tiles.source import bounds_of

_READ = f"GeoJSON and ImageJ ROIs ({' '.join(f'*{suffix}' for suffix in SUFFIXES)})"
_WRITTEN = "GeoJSON (*.geojson);;ImageJ ROI set (*.zip);;ImageJ ROI of the selected region (*.roi)"


class RegionExchange(QObject):
    """The import and export of regions, as GeoJSON and as ImageJ's files."""

    imported = Signal()
    reported = Signal(str)
    remarked = Signal(str)
    """Carries what is amiss with something that has worked."""
    """Carries an error, or a remark on what could not be carried over."""

    def __init__(self, store: SessionStore, editor: RegionEditor, parent: QWidget) -> None:
        super().__init__(parent)
        self._store, self._editor, self._parent = store, editor, parent
        self._reading = LatestTask(self)
        self._reading.answered.connect(self._add)
        self._reading.failed.connect(self.reported)
        tip = "Add the regions of a GeoJSON file, or of ImageJ's .roi or .zip"
        load = command(self, "&Import regions…", "", tip, self._ask_to_import)
        tip = "Save the regions for QuPath or ImageJ"
        save = command(self, "E&xport regions…", "", tip, self._ask_to_export)
        self.actions = load, save
        store.watch(
            attrgetter("regions"), lambda: save.setEnabled(bool(store.session.regions.items))
        )

    def import_file(self, path: Path) -> None:
        """Read it in the background, and add its regions as one undo step."""
        self._reading.start(lambda _token: (path, read_regions(path)))

    def export_file(self, path: Path) -> None:
        regions = self._store.session.regions
        chosen, remark = regions.items, ""
        if path.suffix.lower() == ".roi" and regions.selected and len(chosen) > 1:
            chosen = (regions.selected,)
            remark = f"Only {regions.selected.name!r} is in it, since a .roi file holds one region."
        try:
            remark = f"{remark} {save_regions(path, chosen)}".strip()
        except TileloupeError as error:
            self.reported.emit(str(error))
            return
        if remark:
            self.remarked.emit(f"Wrote {path.name}. {remark}")

    def _ask_to_import(self) -> None:
        folder = str(self._store.session.cursor.folder)
        if name := QFileDialog.getOpenFileName(self._parent, "Import regions", folder, _READ)[0]:
            self.import_file(Path(name))

    def _ask_to_export(self) -> None:
        # With no ending, so that it gets that of the kind that is chosen.
        suggested = str(self._store.session.cursor.beside("_regions"))
        if path := ask_where_to_save(self._parent, "Export regions", suggested, _WRITTEN):
            self.export_file(path)

    def _add(self, answer: tuple[Path, RegionReport]) -> None:
        (path, report), bounds = answer, bounds_of(self._store.session.cursor.source)
        try:
            self._editor.add_imported(report.regions)
        except TileloupeError as error:
            self.reported.emit(f"cannot import {path}: {error}")
            return
        self.imported.emit()
        if outside := [each.name for each in report.regions if not each.box.clipped(bounds).area]:
            report.changed["Outside this image"] = outside
        if report.remark:
            self.remarked.emit(f"Imported {len(report.regions)} from {path.name}. {report.remark}")
