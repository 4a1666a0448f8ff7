"""Opening reports in the lab, saving this machine's, and choosing which are shown."""

from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QHBoxLayout, QWidget

from tileloupe.gui.lab.parts import choice_box
from tileloupe.gui.lab.reports import LabReports
from tileloupe.gui.save_dialog import ask_where_to_save
from tileloupe.gui.text import plain_label
from tileloupe.interop.lab.page import save_report
from tileloupe.interop.lab.results import Report

_SAVED_TYPES = "JSON, which the lab opens (*.json);;Web page (*.html);;CSV (*.csv)"


def ask_for_report(parent: QWidget, folder: Path) -> Path | None:
    name, _ = QFileDialog.getOpenFileName(parent, "Open a report", str(folder), "JSON (*.json)")
    return Path(name) if name else None


def ask_to_save(parent: QWidget, folder: Path, report: Report) -> None:
    """Raises TileloupeError."""
    suggested = str(folder / "tileloupe-report.json")
    if path := ask_where_to_save(parent, "Save the report", suggested, _SAVED_TYPES):
        save_report(report, path)


class ReportPicker(QWidget):
    """The two boxes that say which report is shown, and which beside it."""

    def __init__(self, reports: LabReports) -> None:
        super().__init__()
        self._reports = reports
        self.first, self.second = choice_box("The report to show"), choice_box("The one beside it")
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        for text, box in (("Show", self.first), ("beside", self.second)):
            box.setMinimumWidth(120)
            box.activated.connect(self._choose)
            row.addWidget(plain_label(text))
            row.addWidget(box)
        reports.changed.connect(self._follow)

    def _follow(self) -> None:
        offered, shown = self._reports.on_offer, self._reports.shown
        self.setVisible(len(offered) > 1)
        for place, box in enumerate((self.first, self.second)):
            box.clear()
            box.addItems([held.name for held in offered] + (["nothing"] if place else []))
            box.setCurrentIndex(offered.index(shown[place]) if shown[place:] else len(offered))

    def _choose(self) -> None:
        offered = [*self._reports.on_offer, None]
        self._reports.show(*(offered[box.currentIndex()] for box in (self.first, self.second)))
