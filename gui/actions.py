"""Making actions: each has a shortcut, a tooltip, and perhaps an icon in the theme's colour."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from operator import attrgetter
from typing import Any

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QAbstractButton, QCheckBox, QMenu, QToolButton

from tileloupe.gui.session.store import SessionStore
from tileloupe.gui.theme import set_icon


def described(action: QAction, keys: str, tip: str, icon: str = "") -> QAction:
    action.setShortcuts([QKeySequence(key) for key in keys.split()])
    action.setToolTip(f"{tip} ({keys.split()[0]})" if keys else tip)
    if icon:
        set_icon(action, icon)
    return action


def command(
    parent: QObject, text: str, keys: str, tip: str, run: Callable[[], object], icon: str = ""
) -> QAction:
    action = described(QAction(text, parent), keys, tip, icon)
    action.triggered.connect(lambda: run())
    return action


def switch(
    parent: QObject, text: str, keys: str, tip: str, run: Callable[[bool], Any], icon: str = ""
) -> QAction:
    """`run` hears of every change, whoever makes it."""
    action = described(QAction(text, parent, checkable=True), keys, tip, icon)
    action.toggled.connect(run)
    return action


def session_switch(
    parent: QObject, store: SessionStore, name: str, text: str, keys: str, tip: str
) -> QAction:
    """A switch that shows and sets a true-or-false field of the session, with no undo step."""

    def set_field(is_on: bool) -> None:
        changes: dict[str, Any] = {name: is_on}
        store.set(replace(store.session, **changes))

    action, field_of = switch(parent, text, keys, tip, set_field), attrgetter(name)
    store.watch(field_of, lambda: action.setChecked(field_of(store.session)))
    return action


def one_of(parent: QObject, actions: Iterable[QAction]) -> QActionGroup:
    """The first starts as the chosen one."""
    group = QActionGroup(parent)
    for action in actions:
        action.setCheckable(True)
        group.addAction(action)
    group.actions()[0].setChecked(True)
    return group


def fill(menu: QMenu, *groups: Iterable[QAction]) -> QMenu:
    """With a line between the groups."""
    menu.setToolTipsVisible(True)
    for group in groups:
        if not menu.isEmpty():
            menu.addSeparator()
        menu.addActions(list(group))
    return menu


def button_for(action: QAction) -> QAbstractButton:
    if not action.isCheckable():
        button = QToolButton()
        button.setDefaultAction(action)
        return button
    box = QCheckBox(action.iconText())
    box.setToolTip(action.toolTip())
    box.setChecked(action.isChecked())
    box.clicked.connect(action.trigger)
    action.toggled.connect(box.setChecked)
    return box


def menu_button(text: str, menu: QMenu, tip: str) -> QToolButton:
    button = QToolButton(popupMode=QToolButton.ToolButtonPopupMode.InstantPopup)
    button.setMenu(menu)
    button.setText(f"{text}  ")  # Room for the arrow.
    button.setToolTip(tip)
    return button
