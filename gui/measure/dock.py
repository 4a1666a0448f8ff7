"""The dock with the regions' figures and a profile."""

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
)

from tileloupe.gui.actions import button_for, command
from tileloupe.gui.dock import Dock, LateChart
from tileloupe.gui.measure import sheets
from tileloupe.gui.measure.figures_table import FiguresTable
from tileloupe.gui.measure.profile_plot import ProfilePlot
from tileloupe.gui.measure.region_editor import RegionEditor, Tool
from tileloupe.gui.measure.region_exchange import RegionExchange
from tileloupe.gui.measure.stack_profiler import StackProfiler
from tileloupe.gui.pipeline.status import Status
from tileloupe.gui.save_dialog import ask_where_to_save
from tileloupe.gui.session.cursor import ImageCursor
from tileloupe.gui.session.session import PIXEL_SIZE_PARTS
from tileloupe.gui.session.store import SessionStore
from tileloupe.gui.session.watched import Watched
from tileloupe.gui.task import LatestTask
from tileloupe.gui.text import plain_label, plain_tooltip
from tileloupe.kernels.statistics.region_figures import RegionFigures, measure
from tileloupe.kernels.statistics.regions import Region
from tileloupe.tiles.atomic import write_atomically
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.source import Source

# An image with more is measured on the channels that are on show.
_MOST_CHANNELS = 8
_HINT = "Draw a rectangle (M), ellipse (E), polygon (Y), freehand (Q), line (L) or point (T)"
_WHILE_COUNTING = "Of whole regions; no filters while counting"
_UNFILTERED_TIP = (
    "The unfiltered picture lies under the outlines: projected, moved or resized as the chain says."
    "\nThe source is the file's own frame, before any step."
)
_Input = tuple[Source, tuple[int, ...]]
"""A source, and the channels that are measured on it."""


class MeasureDock(Dock):
    """The view of the session's regions as figures, which a worker takes from the readings."""

    failed = Signal(str)

    def __init__(
        self,
        store: SessionStore,
        status: Watched[Status],
        editor: RegionEditor,
        shows_objects: Callable[[], bool],
    ) -> None:
        """While the window `shows_objects`, a new area is meant for those, and this stays back."""
        super().__init__("Measurements")
        self._store, self._status = store, status
        self._editor, self._shows_objects = editor, shows_objects
        self._input: _Input | None = None
        self._failure = ""
        self.measured: list[RegionFigures] = []
        self.measuring, self.table, self.profile = (
            LatestTask(self),
            FiguresTable(editor),
            LateChart(ProfilePlot),
        )
        self.values, self.remark = QComboBox(), plain_label(_HINT)
        self.values.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.values.addItems(["result", "source"])
        self.values.setAccessibleName("The values to measure")
        self.of_table = self._actions("table", "Ctrl+Alt+C", self._table_rows)
        self.of_profile = self._actions("profile", "Ctrl+Shift+C", self._profile_rows)
        self.profiler, self._along = StackProfiler(self), plain_label("Profile along")
        tip = "Plot the selected region's mean in each frame, along the stack's next axis"
        self.next_axis = command(self, "Profile along &Z or T", "I", tip, self._choose_next_axis)
        self.exchange = RegionExchange(store, editor, self)
        self.action_groups = (
            self.exchange.actions,
            self.of_table,
            (self.next_axis, *self.of_profile),
        )
        self._lay_out()
        self.measuring.answered.connect(self._take)
        self.measuring.failed.connect(self._fail)
        self.exchange.reported.connect(self.failed)
        self.exchange.imported.connect(self._offer_figures)
        self.profiler.changed.connect(self._show_profile)
        self.profiler.choice.currentIndexChanged.connect(self._measure)
        # Not at the first region, or the canvas would shrink under the hand.
        editor.tool_taken.connect(self._follow_tool)
        self.recoloured.connect(self._show)
        self.values.currentIndexChanged.connect(self._measure)
        self.visibilityChanged.connect(self._measure)
        store.watch(attrgetter("shows_original", "shown.stage"), self._name_values)
        store.watch(attrgetter("regions", *PIXEL_SIZE_PARTS), self._measure)
        store.watch(attrgetter("cursor.stack"), self._follow_stack)
        store.watch(attrgetter("staging"), self._measure_if_in_use)
        status.watch(attrgetter("readings", "contrast.display"), self._measure_if_in_use)

    def show_if_in_use(self) -> None:
        if self._store.session.regions.items:
            self.show()

    def _follow_tool(self) -> None:
        if self._editor.tool in (Tool.LINE, Tool.POINT):
            self.come_forward()
        else:
            self._offer_figures()

    def _offer_figures(self) -> None:
        if not self._shows_objects():
            self.come_forward()

    def _name_values(self) -> None:
        session = self._store.session
        name, tip = "result", "Measure after the chain, or before it"
        if session.shows_original and session.shown.stage:
            name, tip = "unfiltered picture", _UNFILTERED_TIP
        elif session.shows_original:
            name, tip = "source", "The filters' result is measured once Count objects (Z) is off"
        self.values.setItemText(0, name)
        self.values.setToolTip(tip)
        self.values.setEnabled(name != "source")
        self._show()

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
        for widget in (
            plain_label("Values of the"),
            self.values,
            self._along,
            self.profiler.choice,
        ):
            row.addWidget(widget)
        self.remark.setMinimumWidth(1)
        row.addWidget(self.remark, 1)
        for action in (*self.of_table, *self.of_profile):
            row.addWidget(button_for(action))
        halves = QSplitter(childrenCollapsible=False)
        for half in (self.table, self.profile):
            halves.addWidget(half)
        self.profile.hide()
        halves.setSizes([700, 300])
        self.set_rows(row, halves, 190)

    @property
    def _cursor(self) -> ImageCursor:
        """The image that is measured."""
        session = self._store.session
        return session.cursor if self.values.currentIndex() else session.shown

    @property
    def _setting(self) -> sheets.MeasuredOn:
        cursor, file_pixel = self._cursor, self._store.session.image_pixel_size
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
        return sheets.MeasuredOn(*place, cursor.channel_names, file_pixel)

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

    def _channels_of(self, source: Source) -> tuple[int, ...]:
        count = source.format.channels
        is_many = count > _MOST_CHANNELS
        return tuple(self._status.value.channels_of(source) if is_many else range(count))

    def _choose_next_axis(self) -> None:
        self.come_forward()
        self.profiler.choose_next()

    def _follow_stack(self) -> None:
        cursor, profiler = self._cursor, self.profiler
        was_chosen = profiler.is_chosen
        profiler.offer(cursor.stack.axes)
        self.next_axis.setEnabled(bool(cursor.stack.axes))
        for widget in (self._along, profiler.choice):
            widget.setVisible(bool(cursor.stack.axes))
        if self.isHidden() or not profiler.is_chosen:
            profiler.stop()
        else:
            of_source = bool(self.values.currentIndex())
            profiler.follow(self._store.session, of_source, self._channels_of(cursor.source))
        if was_chosen:
            self._show_profile()

    def _measure_if_in_use(self) -> None:
        """For what changes at each step of a slider, which an idle dock must not slow."""
        if self._store.session.regions.items or not self.isHidden():
            self._measure()

    def _measure(self) -> None:
        self._follow_stack()
        regions, readings = self._store.session.regions.items, self._status.value.readings
        source = readings.before if self.values.currentIndex() else readings.after
        if not (source and regions):
            self.measuring.cancel()
            self._input, self.measured, self._failure = None, [], ""
        else:
            given = source, self._channels_of(source)
            regions = tuple(region.seen_in(source.source.placement) for region in regions)
            known = {each.region: each for each in self.measured if given == self._input}
            self.measuring.ask((given, regions), partial(_measure, given, regions, known))
        self._show()

    def _take(self, answer: tuple[_Input, list[RegionFigures]]) -> None:
        self._input, self.measured = answer
        self._show()

    def _fail(self, cause: str) -> None:
        self.measured, self._failure = [], cause
        self._show()

    def _show(self) -> None:
        for action in self.of_table:
            action.setEnabled(self.measuring.is_done and bool(self.measured))
        if not self.isHidden():
            setting = self._setting
            if any(max(each.figures) >= len(setting.channel_names) for each in self.measured):
                self.measured = []  # They are of the image before.
            self.table.show_figures(self.measured, setting)
        self._show_profile()

    def _show_profile(self) -> None:
        profiler, line, display = self.profiler, self._line, self._status.value.display
        is_ready = profiler.profile if profiler.is_chosen else self.measuring.is_done and line
        for action in self.of_profile:
            action.setEnabled(bool(is_ready))
        if self.isHidden():
            return
        self.remark.setText(self._remark)
        self.remark.setToolTip(plain_tooltip(self._remark))
        self.profile.setVisible(profiler.is_chosen or line is not None)
        if profiler.profile:
            self.profile.chart.show_stack(profiler.profile, display)
        elif profiler.is_chosen:
            self.profile.chart.clear()
        elif line:
            self.profile.chart.show_line(line, self._store.session.image_pixel_size, display)

    @property
    def _remark(self) -> str:
        if not self._store.session.regions.items:
            return _HINT
        if not self.measuring.is_done:
            return "measuring…"
        if not self.measured:
            return self._failure or "no result to measure"
        if self._store.session.shows_original:
            return self.profiler.remark or _WHILE_COUNTING
        return self.profiler.remark

    def _table_rows(self) -> Iterator[sheets.Row]:
        return sheets.region_rows(self.measured, self._setting)

    def _profile_rows(self) -> Iterator[sheets.Row]:
        if self.profiler.profile:
            return sheets.stack_profile_rows(self.profiler.profile, self._setting)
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
