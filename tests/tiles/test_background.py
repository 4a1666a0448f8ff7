"""Waiting for other threads in a way that Ctrl+C can interrupt on every system."""

import ast
import threading
import time
from concurrent.futures import CancelledError, Future

import pytest

from tests.support import ROOT, noise, run_python
from tileloupe.tiles import background
from tileloupe.tiles.background import in_background, in_parallel, result_of, wait_for
from tileloupe.tiles.cache import PixelCache

# The first five wait for a GPU. Only workers wait on `_may_work`, and a viewer runs Qt's events.
MAY_WAIT = ("device", "_device", "context", "backend", "self", "_may_work", "viewer")


def is_unlimited_wait(node):
    if isinstance(node, ast.For | ast.comprehension):
        return "as_completed(" in ast.unparse(node.iter)
    if not isinstance(node, ast.Call) or any(each.arg == "timeout" for each in node.keywords):
        return False
    *owners, name = ast.unparse(node.func).split(".")
    if name == "wait" and owners[-1:] in ([], ["futures"]):
        return len(node.args) < 2
    if name == "wait":
        return not node.args and owners[-1] not in MAY_WAIT
    return bool(owners) and name in ("result", "exception", "join") and not node.args


@pytest.mark.parametrize("folder", ["tiles", "kernels", "interop", "gui", "tileloupe"])
def test_no_code_waits_for_a_thread_without_a_time_limit(folder):
    found = [
        f"{path.relative_to(ROOT)}: {ast.unparse(node)}"
        for path in (ROOT / folder).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if is_unlimited_wait(node)
    ]
    assert not found, "use wait_for or result_of"


@pytest.mark.parametrize(
    "code", ["f.result()", "wait([f])", "done.wait()", "t.join()", "[f for f in as_completed(g)]"]
)
def test_the_search_finds_each_kind_of_unlimited_wait(code):
    assert any(map(is_unlimited_wait, ast.walk(ast.parse(code))))


@pytest.fixture
def limits(monkeypatch):
    """The time limit of each wait on a future that this thread makes."""
    limits, thread = [], threading.current_thread()

    class Noting(threading.Condition):
        def wait(self, timeout=None):
            if threading.current_thread() is thread:
                limits.append(timeout)
            return super().wait(timeout)

    start = Future.__init__

    def started(future):
        start(future)
        future._condition = Noting()

    monkeypatch.setattr(Future, "__init__", started)
    monkeypatch.setattr(background, "_TURN_S", 0.01)
    return limits


def test_slow_work_is_awaited_in_short_turns(limits):
    assert list(in_parallel(lambda item: time.sleep(0.1) or item, [1, 2])) == [1, 2]
    assert set(limits) == {0.01}


def test_another_threads_decode_is_awaited_in_short_turns(limits):
    cache, has_begun = PixelCache(1000, 1000), threading.Event()

    def decode():
        has_begun.set()
        time.sleep(0.2)
        return noise(2, 2)

    first = in_background(lambda: cache.get("key", decode))
    assert has_begun.wait(10)
    assert cache.get("key", decode) is result_of(first)
    assert set(limits) == {0.01}


def test_a_wait_ends_with_the_work_and_not_with_its_turn(monkeypatch):
    monkeypatch.setattr(background, "_TURN_S", 60)
    start = time.monotonic()
    assert result_of(in_background(lambda: time.sleep(0.05) or 7)) == 7
    assert time.monotonic() - start < 30


def test_the_works_own_timeout_is_not_taken_for_the_end_of_a_turn():
    def work():
        time.sleep(0.05)
        raise TimeoutError("of the work")

    with pytest.raises(TimeoutError, match="of the work"):
        result_of(in_background(work))


def test_a_future_that_is_cancelled_ends_the_wait():
    threading.Timer(0.05, (future := Future()).cancel).start()
    wait_for([future])
    with pytest.raises(CancelledError):
        result_of(future)


def test_python_exits_after_a_workers_last_block_but_does_not_wait_for_ever():
    code = (
        "import time; from tileloupe.tiles import background; background._LAST_BLOCK_S = 2;"
        "background.start_worker(lambda: (time.sleep(0.3), print('stopped', flush=True)));"
        "background.start_worker(lambda: (time.sleep(100), print('awaited', flush=True)))"
    )
    ended = run_python("-c", code)
    assert (ended.returncode, ended.stdout) == (0, "stopped\n")
