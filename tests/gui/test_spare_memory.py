"""What a window keeps for reuse is bounded, and is given back once it goes unused."""

from threading import current_thread
from time import monotonic

import numpy as np
import pytest

import tileloupe
from tests.fake_driver import FakeDriver, Recorder
from tests.gui.driving import picture, press, settle, wait_until
from tests.support import noise
from tileloupe.kernels.evaluate.backends import choose_evaluator, release_unused_gl
from tileloupe.kernels.gl.api import GL
from tileloupe.kernels.stages.host import HostOperations
from tileloupe.kernels.stages.pool import borrowed_operations
from tileloupe.tiles.background import in_background

SIZE = (300, 200)
PIXELS = noise(200, 300) // 2


@pytest.fixture
def hasty(monkeypatch):
    monkeypatch.setattr("tileloupe.gui.spare_memory.UNUSED_S", 0.05)


def programs_in(window):
    """As the driver counts them. One that is deleted lives on while it is bound."""
    window.canvas.makeCurrent()
    names = filter(GL.glIsProgram, range(3000))
    return sum(not GL.glGetProgramiv(name, GL.GL_DELETE_STATUS) for name in names)


def test_what_workers_have_left_unused_goes_back(show, hasty, monkeypatch):
    released = []
    monkeypatch.setattr(HostOperations, "release", lambda each: released.append(each))
    with borrowed_operations("cpu"), borrowed_operations("cpu") as earlier:
        pass
    show(PIXELS)
    wait_until(lambda: earlier in released)


def test_the_context_of_the_gl_backend_goes_back_and_is_made_again(show, hasty):
    evaluator = choose_evaluator("gl", ())
    for _ in range(2):
        np.testing.assert_array_equal(tileloupe.process(PIXELS, "invert", "gl"), 255 - PIXELS)
        thread = evaluator._running.context.run(current_thread)
        window = show(PIXELS, "invert", size=SIZE)
        wait_until(lambda thread=thread: not thread.is_alive())
        window.spare_memory.stop()
        window.canvas.refresh()
        np.testing.assert_array_equal(picture(window), 255 - PIXELS)


def test_a_context_in_use_or_just_used_stays_and_is_not_waited_for(monkeypatch):
    evaluator, now = choose_evaluator("gl", ()), monotonic()
    monkeypatch.setattr("tileloupe.kernels.gl.evaluator.monotonic", lambda: now + 3600)
    tileloupe.process(PIXELS, "invert", "gl")
    release_unused_gl(60)
    with evaluator.in_use():
        in_background(lambda: release_unused_gl(0)).result(timeout=30)
    assert evaluator._running
    monkeypatch.undo()
    tileloupe.process(PIXELS, "invert", "gl")  # Its last use is then no longer in the future.


def test_the_second_pane_closes_in_our_cuda_context_and_the_callers_comes_back(show):
    driver = Recorder(fake := FakeDriver())
    window = show(PIXELS, "invert", api=driver, size=SIZE)
    press(window, "B", "B")
    fake.context = 77
    driver.take_counts()
    window.spare_memory.release(0)
    assert driver.calls.index("cuCtxSetCurrent") < driver.calls.index("cuModuleUnload")
    assert fake.context == 77


def test_the_second_pane_is_kept_for_a_while_and_is_made_again(show, strategy_name):
    window = show(PIXELS, "invert", strategy=strategy_name, size=SIZE)
    alone, wiped = programs_in(window), np.hstack([PIXELS[:, :150], 255 - PIXELS[:, 150:]])
    for _ in range(2):
        press(window, "B")
        settle(window)
        window.spare_memory.release(0)
        np.testing.assert_array_equal(picture(window), wiped)
        press(window, "B")
        settle(window)
        window.spare_memory.release(3600)
        with_spare = programs_in(window)
        window.canvas.doneCurrent()
        window.spare_memory.release(0)
        assert programs_in(window) < with_spare
        assert programs_in(window) <= alone + 1
        np.testing.assert_array_equal(picture(window), 255 - PIXELS)
