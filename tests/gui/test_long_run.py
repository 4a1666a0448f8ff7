"""A seeded random walk over the real window. --walk-steps makes it longer."""

import ctypes
import gc
import re
import threading
import tracemalloc
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pprint import pformat

import psutil
from PySide6.QtCore import QEvent, QTimer
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QApplication, QDockWidget, QWidget

from tests.gui.driving import idle_for, picture, press, settle, wait_until
from tests.gui.walk_files import HOME, write_files
from tests.gui.walker import Walker
from tests.support import assert_agrees, reference
from tileloupe.gui.dock import LateChart
from tileloupe.gui.lab import race_bar
from tileloupe.gui.measure.region_editor import Tool
from tileloupe.gui.session.comparison import Reference
from tileloupe.gui.task import LatestTask
from tileloupe.interop.scenes import SCENES
from tileloupe.kernels.chain.syntax import parse_chain
from tileloupe.kernels.filters import FILTERS
from tileloupe.kernels.gl.api import GL
from tileloupe.kernels.gl.program import Program
from tileloupe.kernels.objects.options import ObjectOptions
from tileloupe.tiles.background import THREAD_NAME
from tileloupe.tiles.source import ArraySource

HOME_CHAIN = "gaussian", "invert"
# What the walk may rightly be told. Anything else is a fault.
EXPECTED = (
    *("can be compared", "a composite has", "there can be", "A/B has paused"),
    *("runs only", "too heavy", "^Exported ", "export was cancelled", "on the clipboard"),
    *("^Copied the view", "must be alike", "^Imported ", "^Wrote ", "encloses nothing"),
    *("does not hold the image", "could not be restored", "so cpu cannot run it"),
    *("holds one region", "no part of the image is in view", "works in float32"),
    "has taken the place of",
    "is unavailable: no NVIDIA driver",
    # A step that does not suit the image says so under its name.
    rf"(^|: )({'|'.join(FILTERS)}|smooth|islands|edge): ",
)
_MOST_GL_NAMES, _WARM_UP_STEPS, _LAPS = 30_000, 60, 10
_PROGRAM_MIB = 1.5  # On llvmpipe.


def keep_things_small(monkeypatch):
    monkeypatch.setitem(race_bar.EXTENTS, next(iter(race_bar.EXTENTS)), ((2, 1), 0))
    monkeypatch.setitem(race_bar._SCENE_SIZES, next(iter(race_bar._SCENE_SIZES)), (160, 120))
    monkeypatch.setattr("tileloupe.interop.timing.race.ROUNDS", 1)
    monkeypatch.setattr("tileloupe.interop.timing.race.FRAMES_PER_TURN", 3)
    monkeypatch.setattr("tileloupe.interop.lab.run._DETAIL_BUDGET_MS", 0)
    monkeypatch.setattr("tileloupe.interop.lab.run.DRAW_SIZE", (64, 64))
    monkeypatch.setattr("tileloupe.gui.files.closer.chart_source", lambda: ArraySource(HOME))


def start_opencl(window):
    """If it is there. Each pane keeps its context, for which NVIDIA's driver takes over 100 MiB."""
    strategies = window.lab.strategies
    strategies.menu.choices["opencl-batched"].trigger()
    strategies.rival_menu.choices["opencl-per-tile"].trigger()
    settle(window)


def tidy_the_lab(window):
    """Each of its views then holds the recording alone."""
    page = window.lab.open()
    page.set_scene("")
    page.reports.show(page.reports.on_offer[-1])
    for tab in range(1, page.tabs.count()):
        page.tabs.setCurrentIndex(tab)
        idle_for(0.01)
    window.lab.close()


def go_home(window, files):
    """Wherever it has been, the window then holds the same."""
    QApplication.clipboard().clear()
    window.lab.close()
    window.comparer.stop()
    window.lab.timeline.continuous.setChecked(False)
    window.playback.play.setChecked(False)
    window.exports.exporter.cancel()
    wait_until(lambda: not window.copier.is_busy)
    wait_until(lambda: all(t.is_done or t.is_long for t in window.findChildren(LatestTask)))
    window.comparer.stop()  # A workspace that was on its way may have brought one.
    window.lab.strategies.menu.choices["auto"].trigger()
    window.chain_dock.propose(())
    # Each pane keeps the texture of its last profile, and the canvas that of its last outlines.
    window.store.set(replace(window.store.session, reference=Reference(())))
    for path in files.coloured:
        window.open([path])
        settle(window)
    window.comparer.stop()
    window.display.clipping.setChecked(False)
    window.regions.tools[Tool.PAN].trigger()
    window.regions.clear.trigger()
    session = window.store.session.with_chain(parse_chain(["crop:0,0,40,40", "threshold"]))
    for is_on in (True, False):
        window.store.set(replace(session, counts_objects=is_on, object_options=ObjectOptions(0)))
        settle(window)
    tidy_the_lab(window)
    for dock in window.findChildren(QDockWidget):
        dock.setFloating(False)
        dock.hide()
    window.canvas.setFixedSize(*HOME.shape[1::-1])
    window.chain_dock.propose(parse_chain(HOME_CHAIN))
    window.open([files.named("a")])
    settle(window)
    window.store.start_over(window.store.session)
    assert_agrees(picture(window), reference(ArraySource(HOME), *HOME_CHAIN)[..., :3])
    window.canvas.setMinimumSize(64, 64)
    window.canvas.setMaximumSize(4000, 4000)


def rest(window):
    """It is then as if it had been left alone for a minute."""
    window.status_bar.clearMessage()  # Qt keeps a timer for as long as one is on show.
    settle(window)
    wait_for_workers()
    window.spare_memory.release(0)
    wait_for_workers()


def wait_for_workers():
    wait_until(lambda: THREAD_NAME not in {thread.name for thread in threading.enumerate()})


def holdings(window):
    rest(window)
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect()
    window.canvas.makeCurrent()
    # Which stand-ins a view holds depends on timing. A leak is what stays once they are let go.
    window.canvas.pane.scheduler.release()
    window.canvas.refresh()
    sharing = window.canvas.pane.engine.devices.sharing
    kinds = {
        "textures": GL.glIsTexture,
        "framebuffers": GL.glIsFramebuffer,
        "buffers": GL.glIsBuffer,
    }
    return {
        **{name: sum(map(bool, map(test, range(_MOST_GL_NAMES)))) for name, test in kinds.items()},
        "registrations": sharing.live_registrations if sharing else 0,
        # The compiler's pool grows to its fixed size, and is named with numbers.
        "threads": sum(not thread.name[-1].isdigit() for thread in threading.enumerate()),
        **Counter(
            f"{type(o).__name__} in {type(o.parent()).__name__}"
            for kind in (QWidget, QAction, QTimer)
            for o in window.findChildren(kind)
        ),
    }


def memory_in_use():
    """glibc keeps what each thread has freed, until it is asked for it."""
    gc.collect()
    with suppress(OSError, AttributeError):
        ctypes.CDLL("libc.so.6").malloc_trim(0)
    return psutil.Process().memory_info().rss - tracemalloc.get_tracemalloc_memory()


def memory_at_rest(window):
    rest(window)
    return memory_in_use()


def programs_kept():
    """Their caches are bounded, but take thousands of steps to fill."""
    return sum(type(each) is Program for each in gc.get_objects())


def test_a_random_walk_leaves_the_right_picture_and_nothing_else(
    show, tmp_path, dialogs, monkeypatch, request, caplog
):
    keep_things_small(monkeypatch)
    files, told, gl_errors = write_files(tmp_path), [], set()
    window = show(files.named("a"), kernels=files.kernels, remembers=True)
    window.notice.reported.connect(told.append)
    window.canvas.painted.connect(lambda *_: gl_errors.add(int(GL.glGetError())))
    walker = Walker(window, files, dialogs, request.config.getoption("--walk-seed"))
    request.addfinalizer(lambda: print("the last moves:", *walker.trail[-12:]))
    window.lab.show_scene(SCENES["deferred"])
    window.lab.close()
    for late in window.findChildren(LateChart):
        late.chart.widget.show()
    window.status_bar.probe.setText("wide " * 500)  # Its plate is made on first use.
    press(window, "B")
    start_opencl(window)
    walker.walk(_WARM_UP_STEPS)
    go_home(window, files)
    baseline, memory, kept = holdings(window), memory_at_rest(window), programs_kept()
    tracemalloc.start()
    try:
        for _ in range(_LAPS):
            walker.walk(request.config.getoption("--walk-steps") // _LAPS)
            print(f"from {memory >> 20} MiB by {(memory_in_use() - memory) >> 20:+}", flush=True)
        go_home(window, files)
        growth_mib = (memory_at_rest(window) - memory) >> 20
        cached_mib = _PROGRAM_MIB * max(programs_kept() - kept, 0)
        own_growth_mib = tracemalloc.get_traced_memory()[0] >> 20
        print(*tracemalloc.take_snapshot().statistics("lineno")[:5], sep="\n")
    finally:
        tracemalloc.stop()
    print(f"at home: {growth_mib:+} MiB, of which Python and NumPy {own_growth_mib:+} MiB")
    held = Counter(holdings(window))
    held.subtract(baseline)
    # All at once, since a long walk is not soon repeated.
    faults = {
        "told": sorted({text for text in told if not re.search("|".join(EXPECTED), text)}),
        "logged": caplog.text,
        "GL errors": gl_errors ^ {0},  # Without a 0, nothing was painted.
        "holdings": {name: change for name, change in held.items() if change},
    }
    assert not any(faults.values()), pformat(faults, width=200)
    assert own_growth_mib < 40  # On CUDA, compiled kernels take about half of that.
    # The drivers and glibc keep some of what they have had.
    assert growth_mib < 300
    if window.canvas.pane.engine.devices.renderer.is_software:
        assert growth_mib - cached_mib < 150
