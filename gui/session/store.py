"""The current session and its history. Views read it, watch it and send it edits."""

from contextlib import suppress
from dataclasses import replace

from tileloupe.gui.session.history import Edit, History
from tileloupe.gui.session.session import Session
from tileloupe.gui.session.watched import Watched
from tileloupe.kernels.errors import FilterError


class SessionStore(Watched[Session]):
    """The one place where a window's session is replaced.

    `edit` makes an undo step, and marks the work as unsaved. `set` does neither, and is for
    looking around: panning, paging through files, selecting a region.
    """

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.session, self.history = session, Watched(History())

    def set(self, value: Session) -> None:
        earlier = self.session
        is_reshaped = (
            value.shown.stage is not earlier.shown.stage and value.cursor is earlier.cursor
        )
        if is_reshaped and value.view is earlier.view:
            value = value.looking_as(earlier)
        self.session = value
        super().set(value)

    def edit(self, text: str, after: Session, gesture: object = None) -> None:
        """`text` follows "Undo" in the menu. Edits with the same `gesture` are one step."""
        edit = Edit.between(text, self.session, after, gesture)
        if not edit.is_empty:
            self.history.set(self.history.value.with_edit(edit))
            self.set(after)

    def undo(self) -> None:
        if edit := self.history.value.to_undo:
            self._travel(edit.reversed(), -1)

    def redo(self) -> None:
        if edit := self.history.value.to_redo:
            self._travel(edit, 1)

    def _travel(self, edit: Edit, steps: int) -> None:
        self.history.set(self.history.value.moved_by(steps))
        session = edit.applied_to(self.session)
        with suppress(FilterError):  # If the newest reach too far, the chain keeps its own.
            session = session.with_newest_kernels()
        self.set(session)

    def start_over(self, session: Session, is_saved: bool = True) -> None:
        """Replace the session, and forget the history."""
        self.history.set(History(saved_at=0 if is_saved else None))
        self.set(session)

    def mark_saved(self) -> None:
        self.history.set(replace(self.history.value, saved_at=self.history.value.position))
