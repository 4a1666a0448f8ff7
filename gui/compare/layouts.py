"""The ways of arranging two pictures, as actions."""

from collections.abc import Callable, Iterable
from functools import partial

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction

from tileloupe.gui.actions import command, one_of
from tileloupe.gui.session.comparison import Layout

_LAYOUTS = {
    Layout.WIPE: ("W", "One picture, with a divider to drag", "arrow-split-vertical"),
    Layout.SIDE_BY_SIDE: ("S", "Both whole, under one camera", "view-split-vertical"),
    Layout.FLICKER: ("X", "Each in turn", "swap-horizontal"),
    Layout.DIFFERENCE: ("D", "Where they differ", "delta"),
}


def layout_actions(
    parent: QObject, arrange: Callable[[Layout], None], layouts: Iterable[Layout] = Layout
) -> dict[Layout, QAction]:
    actions = {}
    for layout in layouts:
        keys, tip, icon = _LAYOUTS[layout]
        tip = f"{layout.value}: {tip.lower()}"
        actions[layout] = command(parent, layout.value, keys, tip, partial(arrange, layout), icon)
    one_of(parent, actions.values())
    return actions
