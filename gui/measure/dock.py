"""The dock with the regions' figures and a line's profile."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

from PySide6.QtCore import QMimeData, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import (
    QApplication,
    QComboBox,
    QHBoxLayout,
    QSplitter,
    QVBoxLayout,
)

from tileloupe.gui.actions import button_for, command
from tileloupe.gui.display.editor import DisplayEditor
from tileloupe.gui.dock import Dock, LateChart, Panel
from tileloupe.gui.errand import Errand, Run
from tileloupe.gui.files.showing import Showing
from tileloupe.gui.measure import sheets
from tileloupe.gui.measure.calibration import Calibration
from tileloupe.gui.measure.profile_plot import ProfilePlot
from tileloupe.gui.measure.readings import Readings
from tileloupe.gui.measure.region_editor import RegionEditor, Regions
from tileloupe.gui.measure.region_table import RegionTable
from tileloupe.gui.save_dialog import ask_where_to_save
from tileloupe.gui.text import plain_label
from tileloupe.kernels.statistics.regions import Measured, Region, measure
from tileloupe.tiles.atomic import write_atomically
from tileloupe.tiles.source import Source

# An image with more is measured on the channels that are on show.
_MOST_CHANNELS = 8
_HINT = "Press M and drag a rectangle, or L and drag a line"
_Subject = tuple[Source, tuple[int, ...]]


class MeasureDock(Dock):
    failed = Signal(str)

    def __init__(
        self,
        showing: Showing,
        readings: Readings,
        editor: RegionEditor,
        calibration: Calibration,
        display: DisplayEditor,
    ) -> None:
        super().__init__("Measurements")
        self._showing, self._readings, self._editor = showing, readings, editor
        self._calibration, self._display = calibration, display
        self._subject: _Subject | None = None
        self.measured: list[Measured] = []
        self.measuring, self.table, self.profile = (
            Errand(self),
            RegionTable(editor),
            LateChart(ProfilePlot),
        )
        self.values, self.remark = QComboBox(), plain_label(_HINT)
        self.values.addItems(["result", "source"])
        self.values.setToolTip("Measure after the chain, or before it")
        self.of_table = self._actions("table", "Ctrl+C", self._table_rows)
        self.of_profile = self._actions("profile", "Ctrl+Shift+C", self._profile_rows)
        self._lay_out()
        self.measuring.answered.connect(self._take)
        self.measuring.failed.connect(self._fail)
        # Not at the first region, or the canvas would shrink under the hand.
        editor.tool_taken.connect(self.come_forward)
        self.recoloured.connect(self._show)
        for signal in (
            *(readings.changed, editor.changed, calibration.changed, display.changed),
            *(self.values.currentIndexChanged, self.visibilityChanged),
        ):
            signal.connect(self._measure)

    def _actions(
        self, noun: str, keys: str, rows: Callable[[], Iterator[sheets.Row]]
    ) -> tuple[QAction, ...]:
        copy, save = partial(_copy, rows), partial(self._ask_to_save, noun, rows)
        return (
            command(self, f"Copy {noun}", keys, f"Copy the {noun} as CSV", copy),
            command(self, f"Save {noun}…", "", f"Save the {noun} as CSV", save),
        )

    def _lay_out(self) -> None:
        row = QHBoxLayout()
        for widget in (plain_label("Values of the"), self.values):
            row.addWidget(widget)
        self.remark.setMinimumWidth(1)
        row.addWidget(self.remark, 1)
        for action in (*self.of_table, *self.of_profile):
            row.addWidget(button_for(action))
        halves = QSplitter(childrenCollapsible=False)
        for half in (self.table, self.profile):
            halves.addWidget(half)
        self.profile.hide()
        halves.setSizes([600, 400])
        content = Panel(800, 190)
        column = QVBoxLayout(content)
        column.setContentsMargins(6, 2, 6, 2)
        column.setSpacing(3)
        column.addLayout(row)
        column.addWidget(halves, 1)
        self.setWidget(content)

    @property
    def _setting(self) -> sheets.MeasuredOn:
        showing = self._showing
        along = (
            f"{axis.name}={at}"
            for axis, at in zip(showing.stack.axes, showing.indices, strict=True)
        )
        place = (
            showing.source.name,
            showing.series,
            showing.position,
            " ".join(along),
            self.values.currentText(),
        )
        return sheets.MeasuredOn(*place, showing.channel_names, self._calibration.size)

    @property
    def _line(self) -> Measured | None:
        """The selected one, or else the latest."""
        lines = [each for each in self.measured if each.profile]
        chosen = [
            each
            for at, each in enumerate(self.measured)
            if each.profile and at == self._editor.index
        ]
        return (chosen or lines)[-1] if lines else None

    def _measure(self) -> None:
        regions, readings = self._editor.regions, self._readings
        source = readings.before if self.values.currentIndex() else readings.after
        if not (source and regions):
            self.measuring.cancel()
            self._subject, self.measured = None, []
        else:
            count = source.format.channels
            channels = self._display.channels_of(source) if count > _MOST_CHANNELS else range(count)
            subject = source, tuple(channels)
            known = {each.region: each for each in self.measured if subject == self._subject}
            self.measuring.ask((subject, regions), partial(_measure, subject, regions, known))
        self._show()

    def _take(self, answer: tuple[_Subject, list[Measured]]) -> None:
        self._subject, self.measured = answer
        self._show()

    def _fail(self, cause: str) -> None:
        self.measured = []
        self._show()
        self.remark.setText(cause)

    def _show(self) -> None:
        is_current = self.measuring.is_done and bool(self.measured)
        for action in self.of_table:
            action.setEnabled(is_current)
        for action in self.of_profile:
            action.setEnabled(is_current and self._line is not None)
        if self.isHidden():
            return
        setting = self._setting
        if any(max(each.figures) >= len(setting.channel_names) for each in self.measured):
            self.measured = []  # They are of the image before.
        waiting = "no result to measure" if self.measuring.is_done else "measuring…"
        self.remark.setText(waiting * (not is_current) if self._editor.regions else _HINT)
        self.table.show_figures(self.measured, setting)
        self.profile.setVisible((line := self._line) is not None)
        if line:
            self.profile.chart.show(line, setting.pixel, self._display.display)

    def _table_rows(self) -> Iterator[sheets.Row]:
        return sheets.region_rows(self.measured, self._setting)

    def _profile_rows(self) -> Iterator[sheets.Row]:
        assert self._line
        return sheets.profile_rows(self._line, self._setting)

    def _ask_to_save(self, noun: str, rows: Callable[[], Iterator[sheets.Row]]) -> None:
        # Now, since playback or a live array goes on while the dialog is open.
        content = sheets.as_csv(list(rows())).encode("utf-8-sig", "replace")
        suggested = str(self._showing.beside(f"_{noun}.csv"))
        if path := ask_where_to_save(self, f"Save {noun}", suggested, "CSV (*.csv)"):
            try:
                write_atomically(path, content)
            except OSError as error:
                self.failed.emit(f"cannot write {path}: {error.strerror}")


def _copy(rows: Callable[[], Iterator[sheets.Row]]) -> None:
    listed, content = list(rows()), QMimeData()
    content.setText(sheets.as_csv(listed))
    content.setHtml(sheets.as_html(listed))
    QApplication.clipboard().setMimeData(content)


def _measure(
    subject: _Subject, regions: Regions, known: Mapping[Region, Measured], run: Run
) -> tuple[_Subject, list[Measured]]:
    source, channels = subject
    return subject, [known.get(r) or measure(source, r, channels, run.check_in) for r in regions]
