"""Work that has not been saved, kept as workspaces in the user's state folder."""

from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import platformdirs
from PySide6.QtCore import QLockFile

from tileloupe.gui.session.workspace import SUFFIX

_MOST_KEPT = 10


def _lock_for(path: Path) -> QLockFile:
    lock = QLockFile(str(path.with_suffix(".lock")))
    # Then only the system's own lock counts, which a new process with an old number lacks.
    lock.setStaleLockTime(1)
    return lock


class AutosaveStore:
    """The folder of unsaved work, in which each window has a file of its own.

    A window locks its file for as long as it lives, so a lock with no holder tells of a crash.
    """

    def __init__(self) -> None:
        self._folder = platformdirs.user_state_path("tileloupe") / "unsaved"
        self._own: tuple[Path, QLockFile] | None = None

    def own_file(self) -> Path:
        """Raises OSError."""
        if not self._own:
            self._folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            path = self._folder / f"{uuid4().hex}{SUFFIX}"
            self._own = path, _lock_for(path)
            self._own[1].tryLock(0)
        return self._own[0]

    def let_go(self, keeps_work: bool) -> None:
        """Unlock the window's file, which then stays among the unsaved work or is deleted."""
        own, self._own = self._own, None
        if own:
            with suppress(OSError):
                if not keeps_work:
                    own[0].unlink(missing_ok=True)
                for path in self.left_behind()[_MOST_KEPT:]:
                    path.unlink(missing_ok=True)
            own[1].unlock()

    def left_behind(self) -> list[Path]:
        """Newest first, without those of windows that are open."""
        return [path for path in self._files() if not path.with_suffix(".lock").exists()]

    def claim_crashed(self) -> list[Path]:
        """Newest first. From now on they count as left behind."""
        crashed = []
        for path in self._files():
            if path.with_suffix(".lock").exists() and (lock := _lock_for(path)).tryLock(0):
                lock.unlock()
                crashed.append(path)
        return crashed

    def _files(self) -> list[Path]:
        dated = []
        for path in self._folder.glob(f"*{SUFFIX}"):
            with suppress(OSError):  # Another window may be tidying up.
                dated.append((path.stat().st_mtime, path))
        return [path for _, path in sorted(dated, reverse=True)]
