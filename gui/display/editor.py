"""Edits of the display, each of which can be undone."""

import math
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, Signal

from tileloupe.gui.actions import command, one_of, switch
from tileloupe.gui.display import colour_maps
from tileloupe.gui.files.canvas_link import CanvasLink
from tileloupe.gui.history import History
from tileloupe.gui.view.canvas import Canvas
from tileloupe.gui.view.contrast import Choice, Fit
from tileloupe.tiles.display import Display, most_shown
from tileloupe.tiles.metadata import Colour
from tileloupe.tiles.source import Source


class DisplayEditor(QObject):
    changed = Signal(object)
    """Carries the Display, also when automatic contrast has changed it."""
    edited = Signal()
    refused = Signal(str)

    def __init__(self, canvas: Canvas, link: CanvasLink, history: History) -> None:
        super().__init__(canvas)
        self._canvas, self._link, self._history = canvas, link, history
        self._announced: Display | None = None
        tip = "Fit the contrast to what is in view"
        self.auto = command(self, "&Auto contrast", "A", tip, self._stretch)
        self.full = command(self, "&Full range", "Shift+A", "Show black to white", self._unstretch)
        tip = "Paint what is at the limits or beyond: red above, blue below"
        self.clipping = switch(self, "Mark &clipping", "J", tip, canvas.mark_clipping)
        for action, brief in (
            (self.auto, "Auto"),
            (self.full, "Full"),
            (self.clipping, "Clipping"),
        ):
            action.setIconText(brief)
        self.maps = {
            name: command(self, name, "", "For a single channel", partial(self.set_map, name))
            for name in colour_maps.NAMES
        }
        self._map_group = one_of(self, self.maps.values())

    @property
    def display(self) -> Display:
        return self._canvas.contrast.display

    def announce(self) -> None:
        if (display := self.display) is not self._announced:
            self._announced = display
            self._map_group.setEnabled(display.alone is not None)
            self.maps[colour_maps.name_of(display.colour_map)].setChecked(True)
            self.changed.emit(display)

    def set_limits(
        self,
        low: float | None,
        high: float | None,
        channels: tuple[int, ...] = (),
        gesture: object = None,
    ) -> None:
        if low is not None and high is not None and low < high and math.isfinite(high - low):
            self._edit("the contrast", Choice(self.display.between(low, high, channels)), gesture)
        else:
            self._refuse("the contrast takes two numbers, the lower one first")

    def set_map(self, name: str) -> None:
        self._recolour(replace(self.display, colour_map=colour_maps.colour_map(name)))

    def set_colour(self, channel: int, colour: Colour) -> None:
        self._recolour(self.display.with_colour(channel, colour))

    def show_alone(self, channel: int | None) -> None:
        self._pick(replace(self.display, alone=channel))

    def channels_of(self, source: Source) -> tuple[int, ...]:
        """Those on show. Until the next paint, readings may still be of the image before."""
        return tuple(each for each in self.display.channels if each < source.format.channels)

    def tick(self, channel: int, is_shown: bool) -> None:
        channels, most = set(self.display.channels), most_shown(self._canvas.source.format)
        channels = channels | {channel} if is_shown else channels - {channel}
        if not 0 < len(channels) <= most:
            self._refuse(f"a composite has 1 to {most} channels" + "; untick one first" * is_shown)
        else:
            self._pick(replace(self.display, composite=tuple(sorted(channels)), alone=None))

    def _pick(self, display: Display) -> None:
        """A channel that has never been on show has had no contrast fitted to it."""
        self._edit("the channels", Choice(display, self._canvas.contrast.is_automatic))

    def _recolour(self, display: Display) -> None:
        self._edit("the colours", self._canvas.contrast.choice._replace(display=display))

    def _stretch(self) -> None:
        self._edit("the contrast", Choice(self.display, True, Fit.VIEW))

    def _unstretch(self) -> None:
        layout = self._canvas.source.format
        self.set_limits(layout.black, layout.white)

    def _refuse(self, reason: str) -> None:
        self.refused.emit(reason)
        self.changed.emit(self.display)

    def _edit(self, text: str, after: Choice, gesture: object = None) -> None:
        if after != (before := self._canvas.contrast.choice):
            restore = partial(self._restore, self._link.kind)
            restore(after)
            self._history.note(text, restore, before, after, gesture)

    def _restore(self, kind: object, choice: Choice) -> None:
        self._link.choose_display(kind, choice)
        self.announce()
        self.edited.emit()
