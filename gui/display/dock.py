"""The dock with the histogram, the limits and the channels."""

from functools import partial
from operator import attrgetter

import numpy as np
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QMenu, QVBoxLayout

from tileloupe.gui.actions import button_for, fill, menu_button, switch
from tileloupe.gui.display.channel_list import ChannelList
from tileloupe.gui.display.colour_row import ColourRow
from tileloupe.gui.display.editor import DisplayEditor
from tileloupe.gui.display.histogram_plot import HistogramPlot
from tileloupe.gui.display.limit_fields import LimitFields
from tileloupe.gui.dock import Dock, LateChart, Panel
from tileloupe.gui.pipeline.status import Status
from tileloupe.gui.session.display import COLOUR_MAP_NAMES, name_of
from tileloupe.gui.session.store import SessionStore
from tileloupe.gui.session.watched import Watched
from tileloupe.gui.task import LatestTask
from tileloupe.gui.text import plain_label
from tileloupe.gui.theme import WARNING_STYLE
from tileloupe.kernels.statistics.histogram import Histogram, histograms

_LEAST_PLOT_HEIGHT = 150


class DisplayDock(Dock):
    """The dock that shows and edits the display, over a histogram of the result."""

    def __init__(self, store: SessionStore, status: Watched[Status], editor: DisplayEditor) -> None:
        super().__init__("Display")
        self._store, self._status, self._editor = store, status, editor
        self.histogram: Histogram | None = None
        self.counting = LatestTask(self)
        self._plot, self.fields = LateChart(self._make_plot), LimitFields(editor)
        self.channels, self.maps = ChannelList(editor), QComboBox()
        self.channels.setAccessibleName("Channels")
        self.maps.setAccessibleName("Colour map")
        self.colour_row = ColourRow(editor)
        self.maps.addItems(COLOUR_MAP_NAMES)
        self.maps.setToolTip("The colour map")
        tip = "Scale the histogram's counts logarithmically"
        self.log = switch(self, "&Log histogram", "Shift+H", tip, lambda _: self._show())
        tip = "Count all of a large image, and not a spread of its tiles"
        self.every = switch(self, "Count &every pixel", "", tip, lambda _: self._count())
        self.log.setIconText("Log")
        self.every.setIconText("Count all")
        self.summary, self.warning = plain_label(), plain_label()
        self.warning.setStyleSheet(WARNING_STYLE)
        self.warning.hide()
        self._lay_out(self.channels.colour_menu)

        self.maps.textActivated.connect(editor.set_map)
        self.channels.itemSelectionChanged.connect(self._show)
        self.counting.answered.connect(self._take)
        self.counting.failed.connect(self._fail)
        self.visibilityChanged.connect(self._on_changed)
        self.recoloured.connect(self._show)
        store.watch(attrgetter("shown.series_id"), self._list_channels)
        status.watch(attrgetter("contrast.display"), self._on_changed)
        status.watch(attrgetter("readings.after"), self._follow_result)

    def fill_menu(self, menu: QMenu) -> None:
        editor = self._editor
        maps = fill(QMenu("Colour &map", menu), editor.maps.values())
        fill(
            menu,
            [editor.auto, editor.full, editor.clipping],
            [editor.profile, editor.brighter, editor.darker],
            [maps.menuAction(), self.channels.colour_menu.menuAction()],
            [self.log, self.every],
        )

    @property
    def plot(self) -> HistogramPlot:
        return self._plot.chart

    def _make_plot(self) -> HistogramPlot:
        (plot := HistogramPlot(self)).dragged.connect(self._on_dragged)
        return plot

    def _lay_out(self, colours: QMenu) -> None:
        self._colour_button = menu_button("Colour", colours, "Of the selected channel")
        self._every_button = button_for(self.every)
        self._every_button.hide()
        row = QHBoxLayout()
        for widget in (
            self.maps,
            self._colour_button,
            *map(button_for, (self.log, self._editor.clipping)),
        ):
            row.addWidget(widget)
        row.addWidget(self._every_button)
        row.addStretch()
        content = Panel(330, 330)
        column = QVBoxLayout(content)
        column.setContentsMargins(6, 2, 6, 6)
        column.setSpacing(4)
        self._plot.setMinimumHeight(_LEAST_PLOT_HEIGHT)
        column.addWidget(self._plot, 1)
        for label in (self.summary, self.warning):
            label.setWordWrap(True)
        for part in (self.summary, self.warning, self.fields, self.channels):
            column.addWidget(part)
        column.addLayout(row)
        column.addWidget(self.colour_row)
        self.setWidget(content)

    def _list_channels(self) -> None:
        cursor, self.histogram = self._store.session.shown, None
        names = cursor.channel_names[: cursor.source.format.colour_channels]
        self.channels.rebuild(names, self._editor.display)
        self._on_changed()

    def _on_changed(self) -> None:
        display = self._editor.display
        self.channels.show_display(display)
        self.maps.setCurrentText(name_of(display.colour_map))
        self.maps.setVisible(display.alone is not None)
        self._colour_button.setVisible(display.alone is None)
        if self.isVisible():
            self.colour_row.show_display(display)
        self._count()

    def _follow_result(self) -> None:
        if self.histogram or self.isVisible() or not self.counting.is_done:
            self._count()

    def _count(self) -> None:
        after = self._status.value.readings.after
        channels = after and self._status.value.channels_of(after)
        if self.isVisible() and after and channels:
            request = after, channels, self.every.isChecked()
            self.counting.ask(request, partial(histograms, *request))
        else:
            self.counting.cancel()
            self.histogram = None
        self._show()

    def _take(self, histogram: Histogram) -> None:
        self.histogram = histogram
        self._show()

    def _fail(self, cause: str) -> None:
        self.histogram = None
        self._show()
        self.summary.setText(cause)

    def _on_dragged(self, low: float, high: float, gesture: object) -> None:
        self._editor.set_limits(low, high, self.channels.selected, gesture)

    def _show(self) -> None:
        display, selected, found = self._editor.display, self.channels.selected, self.histogram
        self.fields.show_channels(selected)
        if not self.isVisible():
            return
        if not (found and found.counts.keys() >= set(selected)):
            self.plot.clear()
            self.summary.setText(
                "counting…" if self._status.value.readings.after else "no result to count"
            )
            self.warning.hide()
            return
        self.plot.show(found, display, display.ranges[selected[0]], self.log.isChecked())
        beyond = [found.beyond(channel, *display.ranges[channel]) for channel in selected]
        below, above = (_percent(max(shares)) for shares in zip(*beyond, strict=True))
        parts = [f"{below} below the limits, {above} above"]
        if found.missing:
            parts.append(f"{found.missing:,} missing")
        if found.share < 1:
            parts.append(f"counted on {_percent(found.share)} of the image")
        is_current = self.counting.is_done or self._status.value.readings.before.source.is_live
        self.summary.setText("; ".join(parts) if is_current else "counting…")
        self._every_button.setVisible(
            self.every.isChecked() or (found.share < 1 and self.counting.is_done)
        )
        shares = {channel: _clipped_share(found, channel) for channel in found.counts}
        channel = max(shares, key=shares.__getitem__)
        where = f" of channel {channel}" if len(display.ranges) > 1 else ""
        share = shares[channel]
        self.warning.setText(f"Clipped: {_percent(share)}{where} at {found.white:.0f}")
        self.warning.setVisible(bool(share))


def _clipped_share(found: Histogram, channel: int) -> float:
    """A mask is black and white by design."""
    counts = found.counts[channel]
    is_mask = counts[0] and np.count_nonzero(counts) == 2
    return 0 if is_mask else found.saturated_share(channel)


def _percent(share: float) -> str:
    return "under 0.01%" if 0 < share < 1e-4 else f"{100 * share:.3g}%"
