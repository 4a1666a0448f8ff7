import gc

import pytest
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication, QFileDialog

from tests.gui.driving import open_window
from tileloupe.gui.collector import collecting_here


@pytest.fixture(autouse=True)
def as_in_the_program():
    with collecting_here():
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
def answer(monkeypatch):
    """Say which file the user picks in the next dialogs."""

    def answer(path):
        for dialog in ("getOpenFileName", "getSaveFileName"):
            monkeypatch.setattr(QFileDialog, dialog, lambda *_: (str(path), ""))
        return path

    return answer
