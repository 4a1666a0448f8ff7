from collections import Counter

import numpy as np
import tifffile
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QDockWidget, QMenu, QToolBar, QToolButton, QWidgetAction

from tests.gui.driving import array_of, idle_for, press, settle
from tests.support import noise
from tileloupe.gui.theme import DEFAULT_THEME, apply_theme


def leaves(menu, menus):
    """In PySide 6.8, `action.menu()` would tie the menu's life to a passing wrapper."""
    for action in menu.actions():
        if action in menus:
            yield from leaves(menus[action], menus)
        elif not action.isSeparator():
            yield action


def test_every_action_is_in_a_menu_with_a_tooltip_and_no_key_does_two_things(show):
    window = show(noise(9, 9))
    menus = {menu.menuAction(): menu for menu in window.findChildren(QMenu)}
    in_menus = list(leaves(window.menuBar(), menus))
    for action in window.findChildren(QAction):
        on_bar = any(isinstance(each, QToolBar) for each in action.associatedObjects())
        is_plain = not (action.isSeparator() or isinstance(action, QWidgetAction))
        if (action.shortcuts() or (on_bar and is_plain)) and action.parent() is not window.notice:
            assert action in in_menus, action.text()
    assert not [a.text() for a in in_menus if a.toolTip() == a.text().replace("&", "")]
    keys = Counter(key.toString() for action in in_menus for key in action.shortcuts())
    assert max(keys.values()) == 1


def test_the_image_gets_most_of_a_small_screen_and_everything_fits_it(show, tmp_path):
    stack = np.zeros((2, 2, 4, 64, 64), np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", stack, ome=True, metadata={"axes": "TZCYX"})
    window = show(tmp_path / "a.tif", "unsharp", "levels")
    window.resize(1366, 700)
    settle(window)
    assert [dock.isVisible() for dock in window.findChildren(QDockWidget)].count(True) == 1
    assert window.canvas.width() * window.canvas.height() > 0.6 * 1366 * 700
    press(window, "F3", "F4", "F8", "B", "D")
    idle_for(0.3)
    assert (window.width(), window.height()) == (1366, 700)
    assert window.display_dock.height() > 290
    overflows = window.findChildren(QToolButton, "qt_toolbar_ext_button")
    assert overflows
    assert not [button.parent().objectName() for button in overflows if button.isVisible()]


def test_icons_and_charts_follow_the_theme(show):
    window = show(noise(9, 9))
    press(window, "F3")
    try:
        for theme, is_light in (("light", True), ("dark", False)):
            apply_theme(theme)
            settle(window)
            icon = window.comparer.before.icon().pixmap(20).toImage()
            ink = max((icon.pixelColor(x, 10) for x in range(20)), key=lambda c: c.alpha())
            corner = array_of(window.display_dock.plot.widget.grab().toImage())[1, 1]
            assert (ink.lightness() < 128, corner.mean() > 128) == (is_light, is_light)
    finally:
        apply_theme(DEFAULT_THEME)
