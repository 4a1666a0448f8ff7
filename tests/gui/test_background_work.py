"""How workers reach the window, and why they never destroy one of its objects."""

import gc
import subprocess
import sys
import threading
from contextlib import contextmanager

import numpy as np
import pytest
from PySide6.QtCore import QEvent, QObject
from PySide6.QtWidgets import QApplication, QDialog, QGraphicsItem, QGraphicsLayoutItem
from shiboken6 import Shiboken

import tileloupe
from tests.gui.driving import action_named, idle_for, press, settle, wait_until
from tests.gui.test_long_run import go_home, keep_things_small
from tests.gui.walk_files import write_files
from tests.gui.walker import Walker
from tests.support import ROOT, noise, run_python
from tileloupe.gui.dock import LateChart
from tileloupe.gui.task import LatestTask
from tileloupe.interop.scenes import SCENES
from tileloupe.tiles.errors import TileloupeError


@pytest.fixture
def task(qtbot):
    """Its `heard` lists what it has sent, all of which must arrive on the window's thread."""

    def note(kind):
        def on_signal(*carried):
            assert threading.current_thread() is threading.main_thread()
            task.heard.append((kind, *carried))

        getattr(task, kind).connect(on_signal)

    owner = QObject()
    task = LatestTask(owner)
    task.heard = []
    for kind in ("answered", "progressed", "failed", "finished"):
        note(kind)
    yield task
    if Shiboken.isValid(task):
        task.cancel()
    Shiboken.delete(owner)


def until_cancelled(token):
    while True:
        token.check()
        threading.Event().wait(0.001)


def test_only_the_latest_request_is_carried_out(task):
    ran = []
    task.ask("endless", until_cancelled)
    for key in ("passed over", "latest", "latest"):
        task.ask(key, lambda _token, key=key: ran.append(key) or key)
    wait_until(lambda: task.is_done)
    assert ran == ["latest"]
    assert task.heard == [("answered", "latest"), ("finished",)]


def test_progress_and_interim_answers_arrive_before_the_end(task):
    may_end = threading.Event()

    def work(token):
        token.report(0.5)
        yield "rough"
        may_end.wait(60)
        yield "exact"

    task.start(work)
    wait_until(lambda: len(task.heard) == 2)
    assert (task.heard, task.is_done) == ([("progressed", 0.5), ("answered", "rough")], False)
    may_end.set()
    wait_until(lambda: task.is_done)
    assert task.heard[-2:] == [("answered", "exact"), ("finished",)]


def test_a_failure_arrives_as_its_cause(task):
    def work(_token):
        raise TileloupeError("the disk is gone")

    task.start(work)
    wait_until(lambda: task.is_done)
    assert task.heard == [("failed", "the disk is gone"), ("finished",)]


@pytest.mark.parametrize("end", [LatestTask.cancel, Shiboken.delete])
def test_no_answer_arrives_once_the_task_is_cancelled_or_deleted(task, end):
    may_end, has_ended = threading.Event(), threading.Event()
    task.start(lambda _token: may_end.wait(60) and has_ended.set())
    end(task)
    may_end.set()
    wait_until(has_ended.is_set)
    idle_for(0.1)
    assert set(task.heard) <= {("finished",)}


@contextmanager
def qt_objects_left_to_the_collector():
    """Gives a list of the types of those that a collection, in any thread, would have destroyed."""
    found = []
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        yield found
        for _ in range(2):
            QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
            QApplication.processEvents()
        gc.collect()
        kinds = QObject, QGraphicsItem, QGraphicsLayoutItem
        wrappers = [each for each in gc.garbage if issubclass(type(each), kinds)]
        owned = [
            each for each in wrappers if Shiboken.isValid(each) and Shiboken.ownedByPython(each)
        ]
        found += sorted({type(each).__name__ for each in owned})
    finally:
        gc.set_debug(0)
        gc.garbage.clear()


def test_a_parentless_object_in_a_cycle_is_left_to_the_collector(qtbot):
    with qt_objects_left_to_the_collector() as found:
        orphan = QObject()
        orphan.itself = orphan
        del orphan
    assert found == ["QObject"]


def use_everything(window, files, dialogs):
    for late in window.findChildren(LateChart):
        late.chart.widget.show()
    walker = Walker(window, files, dialogs, seed=1)
    walker.walk(2 * len(walker.moves))
    go_home(window, files)
    page = window.lab.open()
    window.lab.race.trigger()
    wait_until(lambda: not page.race.runner.is_running)
    for tab in range(1, page.tabs.count()):
        page.tabs.setCurrentIndex(tab)
        page.reports.changed.emit()  # This time it replaces the view's items.
    for text in ("Doctor…", "Pixel size…", "Export…", "Apply to folder…"):
        action_named(window, text).trigger()
    window.lab.show_scene(SCENES["deferred"])
    idle_for(0.3)
    for other in QApplication.topLevelWidgets():
        if other is not window and other.isVisible():
            other.close()
    settle(window)


def test_no_qt_object_is_ever_left_to_the_collector(qtbot, tmp_path, dialogs, monkeypatch):
    """It runs in whichever thread allocates, and a worker that destroys one can deadlock."""
    keep_things_small(monkeypatch)
    files = write_files(tmp_path)
    with qt_objects_left_to_the_collector() as found:
        viewer = tileloupe.show(files.named("a"), "invert", kernels=files.kernels, block=False)
        settle(viewer._window)
        use_everything(viewer._window, files, dialogs)
        viewer.update(noise(64, 64))
        viewer.close()
        del viewer
    assert found == []
    assert gc.isenabled()


def test_qt_owns_every_widget_that_has_a_parent(show, tmp_path):
    """Or a worker's collection, while Qt is deleting the parent, deletes the widget twice."""
    np.save(tmp_path / "a.npy", noise(40, 50, 1))
    window = show(tmp_path / "a.npy", "otsu", "curves", "convolve", "stains:enabled=false")
    window.lab.open()
    window.lab.close()
    press(window, "Z")
    texts = "Export…", "Apply to folder…", "Table for the folder…", "Pixel size…"
    for action in [action_named(window, text) for text in texts]:
        action.trigger()
    # Not by `findChildren`, which hands what it finds to the parent.
    own = [each for each in QApplication.allWidgets() if Shiboken.ownedByPython(each)]
    assert [each for each in own if QObject.parent(each)] == []
    assert len(window.findChildren(QDialog)) == 4


def test_a_dropped_image_widget_is_not_left_to_the_collector(qtbot):
    with qt_objects_left_to_the_collector() as found:
        widget = tileloupe.ImageWidget()
        widget.set_image(noise(64, 64))
        widget.show()
        wait_until(lambda: widget._canvas.is_settled)
        widget.close()
        widget = None
    assert found == []


def test_workers_reach_a_second_application_of_the_process():
    program = """
import numpy as np
from PySide6.QtWidgets import QApplication
import tileloupe
from tests.gui.driving import wait_until
for _ in range(2):
    application, widget = QApplication([]), tileloupe.ImageWidget()
    widget.show()
    widget.set_frame(np.zeros((40, 50), "u1"))
    wait_until(lambda: widget._canvas.source.width == 50 and widget._canvas.is_settled)
    widget.close()
    application.shutdown()
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (0, False), done.stderr


def test_workers_have_stopped_when_a_program_ends_with_its_widget_open():
    code = """
import atexit, threading
atexit.register(lambda: print([each for each in threading.enumerate() if each.daemon]))
import numpy as np, tileloupe
from tests.gui.driving import wait_until
from tileloupe.gui.application import application
application()
widget = tileloupe.ImageWidget()
widget.set_image(np.broadcast_to(np.arange(30_000).astype(np.uint8), (30_000, 30_000)))
widget.set_filters(["median:radius=3", "auto-levels"])
widget.show()
wait_until(lambda: widget._canvas.pane and widget._canvas.pane.measurer.best)  # The preview.
"""
    ended = run_python("-c", code)
    assert (ended.returncode, ended.stdout, ended.stderr) == (0, "[]\n", "")
