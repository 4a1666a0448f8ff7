"""Launching the program as a user does: with nothing, or with a file that does not open."""

import pytest
import tifffile

from tests.support import noise, posix_only, run_python

# It prints each window that comes up, and picks the file in PICK if it is offered a choice.
LAUNCH = """
import os, sys
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFileDialog, QMessageBox
from tileloupe import cli
from tileloupe.gui.application import application

def look():
    for window in filter(lambda each: each.isVisible(), app.topLevelWidgets()):
        if isinstance(window, QMessageBox):
            print("box:", window.text())
            (window.defaultButton() if pick else window.escapeButton()).click()
        else:
            chain = [step.filter.name for step in window.store.session.chain]
            name = window.canvas.source.name
            print("start screen" if window.start_screen.isVisible() else name, *chain)
            window.close()

app, pick = application(), os.environ.get("PICK")
QFileDialog.getOpenFileNames = lambda *_: ([pick], "")
timer = QTimer(interval=50, timeout=look)
timer.start()
cli.run()
"""
REASON = "annot open bad.png: it is not an image in a known format, such as PNG, JPEG or TIFF"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "bad.png").write_text("words")
    tifffile.imwrite(tmp_path / "good.tif", noise(9, 9))
    return tmp_path


def test_a_bare_launch_shows_the_start_screen():
    process = run_python("-c", LAUNCH)
    assert (process.returncode, process.stdout, process.stderr) == (0, "start screen\n", "")


@pytest.mark.parametrize(
    ("options", "pick", "status", "seen"),
    [
        ([], None, 1, [f"box: C{REASON}"]),
        (["-f", "invert"], "good.tif", 0, [f"box: C{REASON}", "good.tif invert"]),
        (["--screenshot", "out.png"], None, 1, []),
    ],
)
def test_a_file_that_does_not_open_is_explained(folder, options, pick, status, seen):
    process = run_python("-c", LAUNCH, "bad.png", *options, cwd=folder, PICK=pick)
    assert (process.returncode, process.stdout.splitlines()) == (status, seen)
    assert process.stderr == f"tileloupe: c{REASON}\n"


@posix_only("Windows always has a display")
def test_with_no_display_it_is_only_printed(folder):
    nowhere = dict.fromkeys(("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))
    process = run_python("-m", "tileloupe", "bad.png", cwd=folder, **nowhere)
    assert (process.returncode, process.stderr) == (1, f"tileloupe: c{REASON}\n")
