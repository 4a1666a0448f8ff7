"""A seeded random walk over the real window. --walk-steps makes it longer."""

import ctypes
import gc
import random
import threading
import tracemalloc
from collections import Counter
from contextlib import suppress

import numpy as np
import psutil
import tifffile
from PySide6.QtCore import QEvent, QTimer
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QApplication, QDockWidget, QWidget

from tests.gui.driving import drag, hover, idle_for, picture, press, settle, turn_wheel, wait_until
from tests.support import assert_agrees, nodata_tag, noise, reference
from tileloupe.gui.dock import LateChart
from tileloupe.gui.measure.region_editor import Tool
from tileloupe.gui.session.comparison import Layout
from tileloupe.gui.session.display import COLOUR_MAP_NAMES
from tileloupe.interop.scenes import SCENES
from tileloupe.kernels.chain.syntax import parse_chain
from tileloupe.kernels.filters import FILTERS
from tileloupe.kernels.gl.api import GL
from tileloupe.tiles.background import THREAD_NAME
from tileloupe.tiles.source import ArraySource

HOME, HOME_CHAIN = noise(300, 400), ("gaussian", "invert")
STEPS = "gaussian", "invert", "levels", "unsharp", "median", "sobel", "auto-levels", "linear"
# What the walk may rightly be told. Anything else is a fault.
EXPECTED = (
    *("can be compared", "a composite has", "there can be", "A/B has paused"),
    *("runs only", "too heavy"),
)
_MOST_GL_NAMES, _WARM_UP_STEPS, _LAPS = 30_000, 60, 10


def write_files(folder):
    holed = noise(270, 530, 1, "int16")[..., 0]
    holed[100:120] = -1
    floats = noise(300, 400, 3, "float32")
    floats[5:9] = np.nan
    for name, pixels, options in (
        ("a", HOME, {}),
        ("b", noise(300, 400, seed=1), {}),
        ("c", noise(900, 1300, 4), {"tile": (256, 256)}),
        (
            "d",
            noise(30, 300 * 280, 1, "uint16").reshape(3, 2, 5, 300, 280),
            {"metadata": {"axes": "TZCYX"}, "ome": True},
        ),
        ("e", holed, {"extratags": [nodata_tag("-1")]}),
        ("f", floats, {"photometric": "rgb"}),
        ("g", noise(1, 3), {"photometric": "rgb"}),
    ):
        tifffile.imwrite(folder / f"{name}.tif", pixels, **options)
    return sorted(folder.glob("*.tif"))


class Walker:
    """Each method that starts with `do_` is one thing that a user might do next."""

    def __init__(self, window, files):
        self.window, self.canvas, self.files = window, window.canvas, files
        self.random = random.Random(8)
        self.pick = self.random.choice
        self.moves = [getattr(self, name) for name in dir(self) if name.startswith("do_")]

    def walk(self, steps):
        for _ in range(steps):
            self.pick(self.moves)()
            if self.random.random() < 0.05 and not self.canvas.status.value.is_continuous:
                self.window.playback.play.setChecked(False)
                settle(self.window)
            idle_for(self.random.random() * 0.01)
            QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)

    def point(self):
        return self.random.randrange(self.canvas.width()), self.random.randrange(
            self.canvas.height()
        )

    def enabled(self, actions):
        return self.pick([action for action in actions if action.isEnabled()])

    def do_open(self):
        if self.pick((True, False)):
            self.window.open([self.pick(self.files)])
        else:
            self.window.browser.step(self.pick((1, -1)))

    def do_pan_or_draw(self):
        self.window.regions.tools[self.pick((Tool.PAN, *Tool))].trigger()
        drag(self.canvas, self.point(), self.point())
        if len(self.window.regions.regions.items) > 3:
            self.window.regions.clear.trigger()

    def do_zoom(self):
        turn_wheel(self.canvas, *self.point(), self.pick((-9, -3, -1, 1, 3, 14)))
        hover(self.canvas, *self.point())

    def do_fit(self):
        self.canvas.fit()

    def do_resize(self):
        self.window.resize(self.random.randint(700, 1000), self.random.randint(500, 750))

    def do_add_or_remove(self):
        window, dock = self.window, self.window.chain_dock
        if len(window.store.session.chain) < self.random.randint(1, 3):
            dock.add(FILTERS[self.pick(STEPS)])
        else:
            self.pick(dock.cards).remove.click()

    def do_slide(self):
        cards = self.window.chain_dock.cards
        sliders = [
            c.slider for card in cards for c in card.controls.values() if hasattr(c, "slider")
        ]
        if sliders:
            slider = self.pick(sliders)
            slider.setValue(self.random.randint(0, slider.maximum() // 4))

    def do_undo_or_redo(self):
        store = self.window.store
        self.pick((store.undo, store.undo, store.redo))()

    def do_switch_strategy(self):
        self.enabled(self.window.lab.strategies.menu.choices.values()).trigger()

    def do_compare(self):
        window, choice = self.window, self.random.randrange(8)
        if choice < 3:
            window.comparer.starters[choice].trigger()
        elif choice == 3:
            window.comparer.open_file(self.pick(self.files))
        elif choice == 4:
            self.enabled(window.lab.strategies.rival_menu.choices.values()).trigger()
        else:
            window.comparer.stop()
        window.compare_controls.layouts[self.pick(list(Layout))].trigger()

    def do_display(self):
        editor = self.window.display
        self.pick(
            (editor.auto, editor.full, editor.clipping, editor.maps[self.pick(COLOUR_MAP_NAMES)])
        ).trigger()
        if (count := len(editor.display.ranges)) > 1:
            editor.tick(self.random.randrange(count), self.pick((True, False)))

    def do_step_or_play(self):
        self.pick((self.window.playback.play, *self.window.playback.steps)).trigger()

    def do_dock(self):
        dock = self.pick(self.window.findChildren(QDockWidget))
        if self.pick((True, False)):
            dock.setFloating(not dock.isFloating())
        else:
            dock.toggleViewAction().trigger()

    def do_scene(self):
        self.window.lab.close()
        if self.random.random() < 0.1:
            self.window.lab.show_scene(self.pick(list(SCENES.values())))

    def go_home(self):
        """Wherever it has been, the window then holds the same."""
        window = self.window
        window.lab.close()
        window.comparer.stop()
        window.lab.timeline.continuous.setChecked(False)
        window.lab.strategies.menu.choices["auto"].trigger()
        window.display.clipping.setChecked(False)
        window.regions.clear.trigger()
        for dock in window.findChildren(QDockWidget):
            dock.setFloating(False)
            dock.hide()
        self.canvas.setFixedSize(*HOME.shape[1::-1])
        window.chain_dock.propose(parse_chain(HOME_CHAIN))
        for path in (self.files[-1], self.files[0]):
            window.open([path])
            settle(window)
        window.store.start_over(window.store.session)
        assert_agrees(picture(window), reference(ArraySource(HOME), *HOME_CHAIN)[..., :3])
        self.canvas.setMinimumSize(64, 64)
        self.canvas.setMaximumSize(4000, 4000)


def holdings(window):
    settle(window)
    wait_until(lambda: THREAD_NAME not in {thread.name for thread in threading.enumerate()})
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
            type(o).__name__
            for kind in (QWidget, QAction, QTimer)
            for o in window.findChildren(kind)
        ),
    }


def memory_in_use():
    """glibc keeps what each thread has freed, until it is asked for it."""
    gc.collect()
    with suppress(OSError, AttributeError):
        ctypes.CDLL("libc.so.6").malloc_trim(0)
    return psutil.Process().memory_info().rss


def test_a_random_walk_leaves_the_right_picture_and_nothing_else(show, tmp_path, request, caplog):
    files = write_files(tmp_path)
    window, told, gl_errors = show(files[0], remembers=True), [], set()
    window.notice.reported.connect(told.append)
    window.canvas.painted.connect(lambda *_: gl_errors.add(int(GL.glGetError())))
    walker = Walker(window, files)
    window.lab.show_scene(SCENES["deferred"])
    window.lab.close()
    for late in window.findChildren(LateChart):
        late.chart.widget.show()
    press(window, "B")
    walker.walk(_WARM_UP_STEPS)
    walker.go_home()
    baseline, memory = holdings(window), memory_in_use()
    tracemalloc.start()
    try:
        for _ in range(_LAPS):
            walker.walk(request.config.getoption("--walk-steps") // _LAPS)
            growth_mib = (memory_in_use() - memory) >> 20
            print(f"memory from {memory >> 20} MiB by {growth_mib:+} MiB", flush=True)
        walker.go_home()
        growth_mib = (memory_in_use() - memory) >> 20
        own_growth_mib = tracemalloc.get_traced_memory()[0] >> 20
        print(*tracemalloc.take_snapshot().statistics("lineno")[:5], sep="\n")
    finally:
        tracemalloc.stop()
    print(f"at home: {growth_mib:+} MiB, of which Python and NumPy {own_growth_mib:+} MiB")
    assert {text for text in told if not any(part in text for part in EXPECTED)} == set()
    assert (gl_errors, caplog.text) == ({0}, "")
    assert holdings(window) == baseline
    assert own_growth_mib < 20
    # The drivers and glibc keep some of what they have had, and level off below this.
    assert growth_mib < 300
