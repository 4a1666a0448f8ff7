"""The Undo and Redo commands."""

from operator import attrgetter

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction

from tileloupe.gui.actions import command
from tileloupe.gui.session.store import SessionStore


def undo_actions(store: SessionStore, parent: QObject) -> tuple[QAction, QAction]:
    """Each names the edit that it would take back or make again."""
    undo = command(parent, "&Undo", "Ctrl+Z", "Take back the last edit", store.undo, "undo")
    redo = command(parent, "&Redo", "Ctrl+Shift+Z Ctrl+Y", "Make it again", store.redo, "redo")

    def show_edits() -> None:
        history = store.history.value
        for action, verb, edit in (
            (undo, "&Undo", history.to_undo),
            (redo, "&Redo", history.to_redo),
        ):
            action.setText(f"{verb} {edit.text}" if edit else verb)
            action.setEnabled(edit is not None)

    store.history.watch(attrgetter("edits", "position"), show_edits)
    return undo, redo
