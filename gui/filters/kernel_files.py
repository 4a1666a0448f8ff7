"""The user's kernel files: reloaded when saved, and taken on only once they compile."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from operator import attrgetter
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from tileloupe.gui.file_watcher import FileWatcher
from tileloupe.gui.session.store import SessionStore
from tileloupe.gui.task import Notifier
from tileloupe.kernels.chain.steps import Chain, Step
from tileloupe.kernels.chain.user_kernel import (
    UserFilter,
    added_to,
    explained_compile_errors,
    is_python,
    load_kernel,
)
from tileloupe.tiles.background import in_background
from tileloupe.tiles.errors import TileloupeError

_WATCH_MS = 100

StartCompiling = Callable[[Chain], Sequence[Future[bytes]]]


class KernelFiles(QObject):
    """The user's kernel files. The catalog gets the last version of each that has compiled."""

    failed = Signal(str)
    lasting_error_changed = Signal(str)
    """Carries why the saved version of a loaded file is not the one that runs, or nothing."""

    def __init__(
        self, store: SessionStore, start_compiling: StartCompiling, parent: QObject
    ) -> None:
        super().__init__(parent)
        self._store, self._start_compiling = store, start_compiling
        self._watchers: dict[Path, FileWatcher] = {}
        self._on_trial: dict[Path, tuple[UserFilter, Sequence[Future[bytes]]]] = {}
        self._loading: dict[Path, Future[UserFilter]] = {}
        self._picked: set[Path] = set()
        self._errors: dict[Path, str] = {}
        self._compiled = Notifier(self)
        self._compiled.notified.connect(self._finish_trials)
        store.watch(attrgetter("catalog"), self._watch_catalog)

    def load(self, path: Path) -> None:
        """Load a file that the user has picked. It joins the chain once it compiles."""
        self._picked.add(path := path.absolute())
        self._watch(path)
        self._start_trial(path)

    def _loaded_paths(self) -> set[Path]:
        return {f.path for f in self._store.session.catalog.values() if isinstance(f, UserFilter)}

    def _watch_catalog(self) -> None:
        for path in self._loaded_paths():
            self._watch(path)

    def _watch(self, path: Path) -> None:
        if path not in self._watchers:
            watcher = self._watchers[path] = FileWatcher(self, _WATCH_MS)
            watcher.changed.connect(partial(self._start_trial, path))
            watcher.watch([path])

    def _start_trial(self, path: Path) -> None:
        self._on_trial.pop(path, None)
        if is_python(path):  # Its imports and its model may take many seconds.
            self._loading[path] = in_background(partial(load_kernel, path))
            self._compiled.notify_when_done([self._loading[path]])
            return
        try:
            kernel = load_kernel(path)
            with explained_compile_errors(chain := (Step.with_defaults(kernel),)):
                cubins = self._start_compiling(chain)
        except TileloupeError as error:
            self._reject(path, error)
            return
        self._on_trial[path] = kernel, cubins
        self._compiled.notify_when_done(cubins)
        self._finish_trials()

    def _finish_trials(self) -> None:
        for path in [path for path, kernel in self._loading.items() if kernel.done()]:
            try:
                self._on_trial[path] = self._loading.pop(path).result(0), ()
            except TileloupeError as error:
                self._reject(path, error)
        for path, (kernel, cubins) in list(self._on_trial.items()):
            if all(cubin.done() for cubin in cubins):
                del self._on_trial[path]
                try:
                    with explained_compile_errors((Step.with_defaults(kernel),)):
                        for cubin in cubins:
                            cubin.result(0)
                    self._accept(path, kernel)
                except TileloupeError as error:
                    self._reject(path, error)

    def _accept(self, path: Path, kernel: UserFilter) -> None:
        """A new version is no undo step, and undo keeps to it."""
        store = self._store
        catalog = added_to(store.session.catalog, kernel)
        session = replace(store.session, catalog=catalog).with_newest_kernels()
        self._errors.pop(path, None)
        self.lasting_error_changed.emit(next(iter(self._errors.values()), ""))
        store.set(session)
        was_picked, chain = path in self._picked, store.session.chain
        self._picked.discard(path)
        if was_picked and all(step.filter is not kernel for step in chain):
            longer = (*chain, Step.with_defaults(kernel))
            store.edit("the filters", store.session.with_suitable_chain(longer))

    def _reject(self, path: Path, error: TileloupeError) -> None:
        if path in self._loaded_paths():
            self._errors[path] = f"{error}. The last good version is still in use."
            self.lasting_error_changed.emit(self._errors[path])
        else:
            self.failed.emit(str(error))
