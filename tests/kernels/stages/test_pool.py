"""What workers keep between calls is given back once it goes unused, and they work on after."""

from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from threading import current_thread

import numpy as np
import pytest
from cuda.bindings import driver as bindings
from scipy import ndimage

import tileloupe
from tests.fake_driver import FakeDriver, Recorder, as_the_gpu
from tests.support import assert_agrees, noise
from tileloupe.kernels.stages import pool
from tileloupe.kernels.stages.pool import borrowed_operations, release_unused

PIXELS = noise(60, 80, 1, "float32")[..., 0]
CHAIN = "resize:2,method=linear", "box:radius=1", "flip"
UNDOING = {
    "cuMemAlloc": "cuMemFree",
    "cuMemAllocHost": "cuMemFreeHost",
    "cuModuleLoadData": "cuModuleUnload",
}
ILLEGAL_ADDRESS = 700


@pytest.fixture(autouse=True)
def empty_pool(monkeypatch):
    monkeypatch.setattr(pool, "_idle", defaultdict(list))


@pytest.fixture(params=["stand-in", pytest.param("real", marks=pytest.mark.gpu)])
def recorder(request):
    with as_the_gpu(Recorder(bindings if request.param == "real" else FakeDriver())) as recorder:
        yield recorder


def work(backend):
    """The statistics go through pinned memory, and the resize keeps its tables on the GPU."""
    tileloupe.process(PIXELS, [*CHAIN, "auto-levels", "flip"], backend)


def work_behind_another(backend):
    with borrowed_operations(backend):
        work(backend)


def held(recorder):
    counts = Counter(recorder.calls)
    return [counts[doing] - counts[undoing] for doing, undoing in UNDOING.items()]


def test_all_memory_and_kernels_go_back_and_are_taken_again(recorder):
    for _ in range(2):
        work_behind_another("cuda")
        assert all(held(recorder))
        release_unused(0)
        assert held(recorder) == [0, 0, 0]


def test_those_in_recent_use_and_the_latest_stay_ready(recorder):
    work_behind_another("cuda")
    before = held(recorder)
    release_unused(3600)
    assert held(recorder) == before
    for _ in range(2):
        recorder.take_counts()
        tileloupe.process(PIXELS, CHAIN, "cuda")
        release_unused(0)
    assert "cuLaunchKernel" in recorder.calls
    assert not {"cuModuleLoadData", "cuModuleUnload"}.intersection(recorder.calls)


def test_a_block_that_outlives_its_call_goes_back_later(recorder):
    with borrowed_operations("cuda"), borrowed_operations("cuda") as earlier:
        block = earlier.from_host(PIXELS)
    release_unused(0)
    assert held(recorder) == [1, 0, 0]
    del block
    release_unused(0)
    assert held(recorder) == [0, 0, 0]


def test_a_failed_gpu_is_left_alone():
    with as_the_gpu(Recorder(FakeDriver())) as recorder:
        work_behind_another("cuda")
        recorder.failures = {"cuLaunchKernel": ILLEGAL_ADDRESS}
        with pytest.raises(tileloupe.TileloupeError, match="cuLaunchKernel failed"):
            work("cuda")
        recorder.take_counts()
        release_unused(0)
        assert recorder.calls == []


def test_a_gl_context_goes_back():
    work_behind_another("gl")
    thread = pool._idle["gl", 0][0].operations.evaluator._running.context.run(current_thread)
    release_unused(0)
    assert not thread.is_alive()


def test_results_are_right_while_another_thread_releases(process):
    enlarged = ndimage.zoom(PIXELS, 2, order=1, mode="nearest", grid_mode=True)
    expected = np.fliplr(ndimage.uniform_filter(enlarged, 3, mode="nearest"))
    with ThreadPoolExecutor(4) as threads:
        for _ in range(5):
            results = [threads.submit(process, PIXELS, CHAIN) for _ in range(8)]
            for result in results:
                release_unused(0)
                assert_agrees(result.result(), expected)
