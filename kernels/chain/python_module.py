"""Running a user's Python file as a module, with the modules beside it read anew each time."""

import importlib
import sys
import types
import zlib
from pathlib import Path
from threading import RLock

_loading = RLock()
_neighbours: set[str] = set()
"""The modules that kernels have imported from their own folders."""
_folders: set[str] = set()
"""What has been added to `sys.path` for them."""


def run_as_module(path: Path, text: str) -> tuple[types.ModuleType, list[Path]]:
    """Return the module, and the files of the neighbours that it has imported.

    As for a script, it and its neighbours stay importable, which pickling and lazy imports need.
    """
    module = types.ModuleType(f"tileloupe_step_{zlib.crc32(bytes(path)):x}")
    module.__file__ = str(path)
    with _loading:
        # They may have been edited, or another kernel may have its own of the same names.
        while _neighbours:
            sys.modules.pop(_neighbours.pop(), None)
        _put_on_path(str(path.parent))
        sys.modules[module.__name__] = module
        before = set(sys.modules)
        try:
            exec(compile(text, str(path), "exec"), vars(module))
        finally:
            files = _imported_from(path.parent, set(sys.modules) - before)
            _neighbours.update(files)
    return module, [file for _, file in sorted(files.items()) if file.is_file()]


def _put_on_path(folder: str) -> None:
    """After all that is installed, and before other kernels' folders."""
    if folder not in sys.path:
        _folders.add(folder)
    if folder in _folders:
        others = [each for each in sys.path if each not in _folders]
        sys.path[:] = [*others, folder, *sorted(_folders - {folder})]
    importlib.invalidate_caches()


def _imported_from(folder: Path, names: set[str]) -> dict[str, Path]:
    """Those whose top-level module is new, and lies directly in the folder."""
    files = {}
    for name in names:
        top, spec = name.partition(".")[0], getattr(sys.modules[name], "__spec__", None)
        if top not in names or not spec:
            continue
        file = Path(spec.origin or next(iter(spec.submodule_search_locations or ()), ""))
        if file == folder / f"{top}.py" or file.is_relative_to(folder / top):
            files[name] = file
    return files
