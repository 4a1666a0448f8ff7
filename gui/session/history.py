"""Undo and redo. It works on a session's fields whatever they are, and knows none by name."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from tileloupe.gui.session.session import Session

MOST_STEPS = 500


@dataclass(frozen=True)
class Edit:
    """One undo step: the fields that it changed, as they were before and after.

    It holds no others, so undo never moves the view or keeps a closed image alive.
    """

    text: str
    before: Mapping[str, Any]
    after: Mapping[str, Any]
    gesture: object = None
    """The edits of one gesture, such as a drag, are merged into one step."""

    @classmethod
    def between(cls, text: str, before: Session, after: Session, gesture: object = None) -> "Edit":
        names = [f.name for f in fields(after) if getattr(before, f.name) != getattr(after, f.name)]
        old, new = ({name: getattr(each, name) for name in names} for each in (before, after))
        return cls(text, old, new, gesture)

    @property
    def is_empty(self) -> bool:
        return self.before == self.after

    def followed_by(self, later: "Edit") -> "Edit":
        before, after = {**later.before, **self.before}, {**self.after, **later.after}
        return replace(self, before=before, after=after)

    def reversed(self) -> "Edit":
        return replace(self, before=self.after, after=self.before)

    def applied_to(self, session: Session) -> Session:
        changes = {
            name: _with_change(getattr(session, name), self.before[name], new)
            for name, new in self.after.items()
        }
        return replace(session, **changes)


def _with_change(current: Any, old: Any, new: Any) -> Any:
    """In a mapping, only the keys that the edit changed are touched."""
    if not isinstance(new, Mapping):
        return new
    kept = {key: value for key, value in current.items() if old.get(key) == new.get(key)}
    return kept | {key: value for key, value in new.items() if old.get(key) != value}


@dataclass(frozen=True)
class History:
    """The edits that have been made, and how many of them are in force."""

    edits: tuple[Edit, ...] = ()
    position: int = 0
    saved_at: int | None = 0
    """The position at which the work was saved. None if no undo or redo leads back to that."""

    @property
    def is_saved(self) -> bool:
        return self.position == self.saved_at

    @property
    def to_undo(self) -> Edit | None:
        return self.edits[self.position - 1] if self.position else None

    @property
    def to_redo(self) -> Edit | None:
        return self.edits[self.position] if self.position < len(self.edits) else None

    def with_edit(self, edit: Edit) -> "History":
        """Whatever had been undone can no longer be redone."""
        edits, last = self.edits[: self.position], self.to_undo
        if last and edit.gesture and edit.gesture is last.gesture and not self.is_saved:
            edits, edit = edits[:-1], last.followed_by(edit)
        saved_at = self.saved_at if (self.saved_at or 0) <= len(edits) else None
        if not edit.is_empty:
            edits = (*edits, edit)
        if len(edits) > MOST_STEPS:
            edits, saved_at = edits[1:], saved_at - 1 if saved_at else None
        return History(edits, len(edits), saved_at)

    def moved_by(self, steps: int) -> "History":
        return replace(self, position=self.position + steps)
