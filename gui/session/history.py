"""Undo and redo. It works on a session's fields whatever they are, and knows none by name."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, replace
from operator import attrgetter
from typing import Any

from tileloupe.gui.session.session import Session

MOST_STEPS = 500
_ABSENT = object()

Part = tuple[str] | tuple[str, object]
"""A field's name, or the name of a field that is a mapping and one of its keys."""


@dataclass(frozen=True)
class Edit:
    """One undo step: the parts that it changed, as they were before and after.

    It holds no others, so undo never moves the view or keeps a closed image alive.
    """

    text: str
    before: Mapping[Part, Any]
    after: Mapping[Part, Any]
    gesture: object = None
    """The edits of one gesture, such as a drag, are merged into one step."""

    @classmethod
    def between(cls, text: str, before: Session, after: Session, gesture: object = None) -> "Edit":
        olds, news = {}, {}
        for part, old, new in _parts(before, after):
            if old != new:
                olds[part], news[part] = old, new
        return cls(text, olds, news, gesture)

    @property
    def is_empty(self) -> bool:
        return self.before == self.after

    def followed_by(self, later: "Edit") -> "Edit":
        before, after = {**later.before, **self.before}, {**self.after, **later.after}
        return replace(self, before=before, after=after)

    def reversed(self) -> "Edit":
        return replace(self, before=self.after, after=self.before)

    def applied_to(self, session: Session) -> Session:
        for (name, *key), value in self.after.items():
            if key:
                entries = {**getattr(session, name), key[0]: value}
                value = {k: each for k, each in entries.items() if each is not _ABSENT}
            session = replace(session, **{name: value})
        return session


def _parts(before: Session, after: Session) -> Iterator[tuple[Part, Any, Any]]:
    """Each part that may differ, with its two values."""
    for name in map(attrgetter("name"), fields(after)):
        old, new = getattr(before, name), getattr(after, name)
        if old is new:
            continue
        if isinstance(old, Mapping) and isinstance(new, Mapping):
            for key in {**old, **new}:
                yield (name, key), old.get(key, _ABSENT), new.get(key, _ABSENT)
        else:
            yield (name,), old, new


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
