import gc
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication, QFileDialog

from tests.gui.driving import open_window


@pytest.fixture(autouse=True)
def closed_windows_are_deleted():
    yield
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect()


@pytest.fixture
def show(qtbot):
    """Open the real window on an array, and wait until its picture is complete."""

    def show(*arguments, **options):
        window = open_window(*arguments, **options)
        qtbot.addWidget(window)
        return window

    return show


@pytest.fixture
def without_cuda(offscreen):
    """The strategy that `auto` takes here once CUDA has failed."""
    return "gl-compute" if offscreen[2].devices.renderer.prefers_compute else "gl-batched"


@pytest.fixture
def answer(monkeypatch):
    """Say which file the user picks in the next dialogs."""

    def answer(path):
        for dialog in ("getOpenFileName", "getSaveFileName"):
            monkeypatch.setattr(QFileDialog, dialog, lambda *_: (str(path), ""))
        return path

    return answer


@pytest.fixture
def dialogs(monkeypatch):
    """The user picks `picks` in each file dialog, and `folders` notes where each has started."""
    user = SimpleNamespace(picks=[], folders=[])

    def ask(as_answer, _parent, _title, start, *_):
        user.folders.append(Path(start).parent if Path(start).suffix else Path(start))
        return as_answer(list(map(str, user.picks)))

    for name, as_answer in {
        "getOpenFileNames": lambda names: (names, ""),
        "getOpenFileName": lambda names: ("".join(names), ""),
        "getSaveFileName": lambda names: ("".join(names), ""),
        "getExistingDirectory": "".join,
    }.items():
        monkeypatch.setattr(QFileDialog, name, partial(ask, as_answer))
    return user


@pytest.fixture
def any_view_is_affordable(monkeypatch):
    """Or a busy machine would split the view over several frames."""
    for name in ("_GPU_BUDGET_MS", "_SLOW_BUDGET_MS"):
        monkeypatch.setattr(f"tileloupe.gui.pipeline.scheduler.{name}", 1e6)
