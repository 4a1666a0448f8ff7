"""Edits of the display, each of which can be undone."""

import math
from dataclasses import replace
from functools import partial
from operator import attrgetter

from PySide6.QtCore import QObject, Signal

from tileloupe.gui.actions import command, one_of, session_switch
from tileloupe.gui.display import colour_maps
from tileloupe.gui.pipeline.status import Status
from tileloupe.gui.session.display import COLOUR_MAP_NAMES, DisplayChoice, Fit, name_of
from tileloupe.gui.session.store import SessionStore
from tileloupe.gui.session.watched import Watched
from tileloupe.tiles.colour_layers import ChannelLayer
from tileloupe.tiles.display import MOST_STOPS, Display, most_shown
from tileloupe.tiles.metadata import Colour

EXPOSURE_STEP = 0.5


class DisplayEditor(QObject):
    """The commands that change the display. Each starts from the limits now on screen."""

    refused = Signal(str)

    def __init__(self, store: SessionStore, status: Watched[Status], parent: QObject) -> None:
        super().__init__(parent)
        self._store, self._status = store, status
        tip = "Fit the contrast to what is in view"
        self.auto = command(self, "&Auto contrast", "A", tip, self._stretch)
        self.full = command(self, "&Full range", "Shift+A", "Show black to white", self._unstretch)
        tip = "Paint what is at the limits or beyond: red above, blue below"
        self.clipping = session_switch(self, store, "marks_clipping", "Mark &clipping", "J", tip)
        tip = "Convert the colours to sRGB, by the file's ICC profile or its primaries"
        self.profile = command(self, "Apply the colour &profile", "", tip, self._switch_profile)
        self.profile.setCheckable(True)
        self.brighter, self.darker = (
            command(self, text, keys, "By half a stop", partial(self._step_exposure, stops))
            for text, keys, stops in (
                ("&Raise the exposure", "Ctrl+Up", EXPOSURE_STEP),
                ("Lo&wer the exposure", "Ctrl+Down", -EXPOSURE_STEP),
            )
        )
        for action, brief in (
            (self.profile, "Profile"),
            (self.auto, "Auto"),
            (self.full, "Full"),
            (self.clipping, "Clipping"),
        ):
            action.setIconText(brief)
        self.maps = {
            name: command(self, name, "", "For a single channel", partial(self.set_map, name))
            for name in COLOUR_MAP_NAMES
        }
        self._map_group = one_of(self, self.maps.values())
        status.watch(attrgetter("contrast.display"), self._show_map)
        status.watch(attrgetter("contrast.display"), self._show_colour)

    @property
    def display(self) -> Display:
        return self._status.value.display

    def _show_map(self) -> None:
        self._map_group.setEnabled(self.display.alone is not None)
        self.maps[name_of(self.display.colour_map)].setChecked(True)

    def _show_colour(self) -> None:
        display = self.display
        self.profile.setChecked(display.applies_profile)
        self.profile.setEnabled(display.space.conversion is not None)
        for action in (self.brighter, self.darker):
            action.setEnabled(display.has_exposure)

    def set_limits(
        self,
        low: float | None,
        high: float | None,
        channels: tuple[int, ...] = (),
        gesture: object = None,
    ) -> None:
        if low is not None and high is not None and low < high and math.isfinite(high - low):
            self._edit(
                "the contrast", DisplayChoice(self.display.between(low, high, channels)), gesture
            )
        else:
            self.refused.emit("the contrast takes two numbers, the lower one first")

    def set_map(self, name: str) -> None:
        self._recolour(replace(self.display, colour_map=colour_maps.colour_map(name)))

    def set_colour(self, channel: int, colour: Colour) -> None:
        self._recolour(self.display.with_colour(channel, colour))

    def set_exposure(self, stops: float) -> None:
        stops = min(max(stops, -MOST_STOPS), MOST_STOPS)
        self._recolour(replace(self.display, exposure=stops), "the exposure")

    def _step_exposure(self, stops: float) -> None:
        self.set_exposure(self.display.exposure + stops)

    def _switch_profile(self) -> None:
        switched = replace(self.display, applies_profile=self.profile.isChecked())
        self._recolour(switched, "the colour profile")

    def show_layer(self, layer: ChannelLayer) -> None:
        self._pick(self.display.showing(layer))

    def show_alone(self, channel: int | None) -> None:
        self._pick(replace(self.display, alone=channel))

    def tick(self, channel: int, is_shown: bool) -> None:
        channels, most = (
            set(self.display.channels),
            most_shown(self._store.session.shown.source.format),
        )
        channels = channels | {channel} if is_shown else channels - {channel}
        if not 0 < len(channels) <= most:
            cure = "; untick one first" if is_shown else ""
            self.refused.emit(f"a composite has 1 to {most} channels{cure}")
        else:
            self._pick(replace(self.display, composite=tuple(sorted(channels)), alone=None))

    def _pick(self, display: Display) -> None:
        """Automatic contrast is fitted anew, since a newly shown channel may have none yet."""
        self._edit("the channels", DisplayChoice(display, self._store.session.display.is_automatic))

    def _recolour(self, display: Display, text: str = "the colours") -> None:
        self._edit(text, replace(self._status.value.contrast, display=display))

    def _stretch(self) -> None:
        self._edit("the contrast", DisplayChoice(self.display, True, Fit.VIEW))

    def _unstretch(self) -> None:
        layout = self._store.session.shown.source.format
        self.set_limits(layout.black, layout.white)

    def _edit(self, text: str, after: DisplayChoice, gesture: object = None) -> None:
        before = self._status.value.contrast
        is_same_fit = (after.is_automatic, after.fit) == (before.is_automatic, before.fit)
        if after.display != before.display or not is_same_fit:
            self._store.edit(text, self._store.session.with_display(after), gesture)
