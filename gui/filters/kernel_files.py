"""The user's kernel files: reloaded when saved, and taken on only once they compile."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from tileloupe.kernels.chain import Chain, Step
from tileloupe.kernels.syntax import Catalog
from tileloupe.kernels.user_kernel import (
    UserFilter,
    added_to,
    explained_compile_errors,
    load_kernel,
)
from tileloupe.tiles.errors import TileloupeError

# Polled, since a watcher loses a file that an editor saves by renaming, or one on a network drive.
_POLL_MS = 200


def _stamp(path: Path) -> object:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


class KernelFiles(QObject):
    accepted = Signal(object, bool)
    """Carries a UserFilter that has compiled, and whether the user has just picked its file."""
    failed = Signal(str)

    def __init__(
        self,
        catalog: Catalog,
        start_compiling: Callable[[Chain], Sequence[Future[bytes]]],
        parent: QObject,
    ) -> None:
        super().__init__(parent)
        self._start_compiling = start_compiling
        self._stamps: dict[Path, object] = {}
        self._on_trial: dict[Path, tuple[UserFilter, Sequence[Future[bytes]]]] = {}
        self._picked: set[Path] = set()
        self.errors: dict[Path, str] = {}
        """For each file whose saved version is not the one that runs."""
        self._poll = QTimer(self, interval=_POLL_MS)
        self._poll.timeout.connect(self._look)
        self.adopt(catalog)

    def adopt(self, catalog: Catalog) -> None:
        """Take on kernels that have been loaded elsewhere."""
        self.catalog = catalog
        for kernel in catalog.values():
            if isinstance(kernel, UserFilter):
                self._stamps.setdefault(kernel.path, _stamp(kernel.path))
                self._poll.start()

    def watch(self, path: Path) -> None:
        self._stamps[path.absolute()] = object()
        self._picked.add(path.absolute())
        self._poll.start()

    def _look(self) -> None:
        for path, known in self._stamps.items():
            try:
                # A file that is gone for a moment is being saved.
                if (stamp := _stamp(path)) not in (known, None):
                    self._stamps[path] = stamp
                    self._start_trial(path)
                self._finish_trial(path)
            except TileloupeError as error:
                self._on_trial.pop(path, None)
                if any(isinstance(f, UserFilter) and f.path == path for f in self.catalog.values()):
                    self.errors[path] = f"{error}. The last good version is still in use."
                self.failed.emit(self.errors.get(path, str(error)))

    def _start_trial(self, path: Path) -> None:
        kernel = load_kernel(path)
        with explained_compile_errors(chain := (Step.with_defaults(kernel),)):
            self._on_trial[path] = kernel, self._start_compiling(chain)

    def _finish_trial(self, path: Path) -> None:
        kernel, cubins = self._on_trial.get(path, (None, ()))
        if kernel is None or not all(cubin.done() for cubin in cubins):
            return
        del self._on_trial[path]
        with explained_compile_errors((Step.with_defaults(kernel),)):
            for cubin in cubins:
                cubin.result()
        self.catalog = added_to(self.catalog, kernel)
        self.errors.pop(path, None)
        was_picked = path in self._picked
        self._picked.discard(path)
        self.accepted.emit(kernel, was_picked)
