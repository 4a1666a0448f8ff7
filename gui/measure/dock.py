"""The dock with the regions' figures and a line's profile."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from operator import attrgetter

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
from tileloupe.gui.dock import Dock, LateChart, Panel
from tileloupe.gui.measure import sheets
from tileloupe.gui.measure.figures_table import FiguresTable
from tileloupe.gui.measure.profile_plot import ProfilePlot
from tileloupe.gui.measure.region_editor import RegionEditor
from tileloupe.gui.pipeline.status import Status
from tileloupe.gui.save_dialog import ask_where_to_save
from tileloupe.gui.session.session import PIXEL_SIZE_PARTS
from tileloupe.gui.session.store import SessionStore
from tileloupe.gui.session.watched import Watched
from tileloupe.gui.task import LatestTask
from tileloupe.gui.text import plain_label
from tileloupe.kernels.statistics.regions import ONE_PIXEL, Region, RegionFigures, measure
from tileloupe.tiles.atomic import write_atomically
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.source import Source

# An image with more is measured on the channels that are on show.
_MOST_CHANNELS = 8
_HINT = "Press M and drag a rectangle, or L and drag a line"
_Input = tuple[Source, tuple[int, ...]]
"""A source, and the channels that are measured on it."""


class MeasureDock(Dock):
    """The view of the session's regions as figures, which a worker takes from the readings."""

    failed = Signal(str)

    def __init__(self, store: SessionStore, status: Watched[Status], editor: RegionEditor) -> None:
        super().__init__("Measurements")
        self._store, self._status = store, status
        self._input: _Input | None = None
        self.measured: list[RegionFigures] = []
        self.measuring, self.table, self.profile = (
            LatestTask(self),
            FiguresTable(editor),
            LateChart(ProfilePlot),
        )
        self.values, self.remark = QComboBox(), plain_label(_HINT)
        self.values.addItems(["result", "source"])
        self.values.setToolTip("Measure after the chain, or before it")
        self.of_table = self._actions("table", "Ctrl+Alt+C", self._table_rows)
        self.of_profile = self._actions("profile", "Ctrl+Shift+C", self._profile_rows)
        self.action_groups = self.of_table, self.of_profile
        self._lay_out()
        self.measuring.answered.connect(self._take)
        self.measuring.failed.connect(self._fail)
        # Not at the first region, or the canvas would shrink under the hand.
        editor.tool_taken.connect(self.come_forward)
        self.recoloured.connect(self._show)
        self.values.currentIndexChanged.connect(self._measure)
        self.visibilityChanged.connect(self._measure)
        store.watch(attrgetter("regions", *PIXEL_SIZE_PARTS), self._measure)
        status.watch(attrgetter("readings", "contrast.display"), self._measure)

    def show_if_in_use(self) -> None:
        if self._store.session.regions.items:
            self.show()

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
        session = self._store.session
        cursor, pixel = session.shown, session.pixel_size
        if self.values.currentIndex():
            cursor, pixel = session.cursor, session.image_pixel_size
        along = (
            f"{axis.name}={at}" for axis, at in zip(cursor.stack.axes, cursor.indices, strict=True)
        )
        place = (
            cursor.source.name,
            cursor.series,
            cursor.position,
            " ".join(along),
            self.values.currentText(),
        )
        return sheets.MeasuredOn(*place, cursor.channel_names, pixel or ONE_PIXEL)

    @property
    def _line(self) -> RegionFigures | None:
        """The selected one, or else the latest."""
        lines = [each for each in self.measured if each.profile]
        chosen = [
            each
            for at, each in enumerate(self.measured)
            if each.profile and at == self._store.session.regions.index
        ]
        return (chosen or lines)[-1] if lines else None

    def _measure(self) -> None:
        regions, readings = self._store.session.regions.items, self._status.value.readings
        source = readings.before if self.values.currentIndex() else readings.after
        if not (source and regions):
            self.measuring.cancel()
            self._input, self.measured = None, []
        else:
            count = source.format.channels
            channels = (
                self._status.value.channels_of(source) if count > _MOST_CHANNELS else range(count)
            )
            given = source, tuple(channels)
            regions = tuple(region.seen_in(source.source.placement) for region in regions)
            known = {each.region: each for each in self.measured if given == self._input}
            self.measuring.ask((given, regions), partial(_measure, given, regions, known))
        self._show()

    def _take(self, answer: tuple[_Input, list[RegionFigures]]) -> None:
        self._input, self.measured = answer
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
        if not self._store.session.regions.items:
            self.remark.setText(_HINT)
        elif self.measuring.is_done:
            self.remark.setText("" if self.measured else "no result to measure")
        else:
            self.remark.setText("measuring…")
        self.table.show_figures(self.measured, setting)
        self.profile.setVisible((line := self._line) is not None)
        if line:
            self.profile.chart.show(line, setting.pixel, self._status.value.display)

    def _table_rows(self) -> Iterator[sheets.Row]:
        return sheets.region_rows(self.measured, self._setting)

    def _profile_rows(self) -> Iterator[sheets.Row]:
        assert self._line
        return sheets.profile_rows(self._line, self._setting)

    def _ask_to_save(self, noun: str, rows: Callable[[], Iterator[sheets.Row]]) -> None:
        # Now, since playback or a live array goes on while the dialog is open.
        content = sheets.as_csv(list(rows())).encode("utf-8-sig", "replace")
        suggested = str(self._store.session.cursor.beside(f"_{noun}.csv"))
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
    given: _Input, regions: tuple[Region, ...], known: Mapping[Region, RegionFigures], token: Token
) -> tuple[_Input, list[RegionFigures]]:
    source, channels = given
    return given, [known.get(r) or measure(source, r, channels, token) for r in regions]
