"""Any call into the driver may fail, in a step or in a search for objects. It is the stand-in."""

import ctypes
import warnings
from collections import Counter
from functools import partial

import numpy as np
import pytest
import tifffile

import tileloupe
from tests.fake_driver import FakeDriver, Recorder, as_the_gpu
from tests.support import noise
from tileloupe.kernels.stages import pool

STACK = noise(3 * 20, 30, 1).reshape(3, 20, 30)
OUT_OF_MEMORY, ILLEGAL_ADDRESS, UNKNOWN = 2, 700, 999
CALLS_THAT_ALLOCATE = "cuMemAlloc", "cuMemAllocHost", "cuModuleLoadData", "cuLaunchKernel"
CALLS_THAT_WORK = "cuLaunchKernel", "cuStreamSynchronize", "cuMemcpyHtoDAsync", "cuMemcpyDtoHAsync"


@tileloupe.step(reach=0)
def halved(block):
    return block // 2


def processed(*chain):
    return partial(tileloupe.process, STACK, list(chain), axes="ZYX")


def found(backend, level=240, **options):
    chain = ["project:Z,max", f"threshold:level={level}"]
    return tileloupe.objects(STACK, chain, axes="ZYX", backend=backend, **options)


JOBS = {
    "shape": processed("flip", "invert", "rotate:30", "resize:0.5", "convert:uint16"),
    "second image": processed("align:to=b.tif", "combine:with=b.tif"),
    "projection": processed("smooth-frames", "invert", "project:Z,median"),
    "python": processed("invert", halved, "invert"),
    "objects": lambda backend: found(backend, fill_holes=True).table["area"],
    "split objects": lambda backend: found(backend, level=200, split=1).labels,
}


class FailingOnce(Recorder):
    """The stand-in, of which one call fails. All that is read from it is 0."""

    def __init__(self, name="", turn=0, code=0):
        super().__init__(FakeDriver())
        self.name, self.turn, self.code = name, turn, code
        self.api.cuMemcpyDtoHAsync = lambda to, _, size, __: (ctypes.memset(to, 0, size) * 0,)

    def __getattr__(self, name):
        is_due = name == self.name and self.calls.count(name) == self.turn
        self.failures = {name: self.code} if is_due else {}
        return super().__getattr__(name)


def failures_of(job, names):
    """The first and the last call of each name."""
    with as_the_gpu(FailingOnce()) as api:
        job(backend="cuda")
    counts = Counter(name for name in api.calls if name in names)
    assert counts["cuLaunchKernel"]
    return [(name, turn) for name, count in counts.items() for turn in sorted({0, count - 1})]


@pytest.fixture(params=JOBS)
def job(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tifffile.imwrite("b.tif", STACK[1])
    return JOBS[request.param]


@pytest.mark.parametrize("code", [UNKNOWN, ILLEGAL_ADDRESS])
def test_after_a_driver_error_the_cpu_makes_all_of_it(job, code):
    expected = job(backend="cpu")
    assert expected.any()
    for name, turn in failures_of(job, CALLS_THAT_ALLOCATE + CALLS_THAT_WORK):
        with as_the_gpu(FailingOnce(name, turn, code)) as api:
            with pytest.warns(UserWarning, match=rf"cuda failed, so the cpu .* \({code}\)"):
                result = job(backend="auto")
            np.testing.assert_array_equal(result, expected, f"{name} {turn}")
            if code == ILLEGAL_ADDRESS:
                assert (api.calls[-1], api.calls.count(name)) == (name, turn + 1)


def blocks_in_use(api):
    for each, _ in pool._idle["cuda", 0]:
        each._kept.clear()
        each._memory.trim(0)
    return len(api.api.allocations)


def test_labels_that_cannot_be_fetched_from_the_gpu_can_be_asked_for_again():
    with as_the_gpu(FailingOnce()) as api:
        objects = found("auto")
        api.name, api.turn, api.code = "cuLaunchKernel", api.calls.count("cuLaunchKernel"), UNKNOWN
        with pytest.raises(tileloupe.TileloupeError, match="cuLaunchKernel failed"):
            _ = objects.labels
        assert objects.labels.shape == STACK.shape[1:]


def test_a_named_backend_says_what_failed_and_works_again_with_nothing_lost(job):
    with as_the_gpu(FailingOnce()) as api:
        job(backend="cuda")
        usual = blocks_in_use(api)
    for name, turn in failures_of(job, CALLS_THAT_ALLOCATE + CALLS_THAT_WORK):
        with as_the_gpu(FailingOnce(name, turn, UNKNOWN)) as api:
            with pytest.raises(tileloupe.TileloupeError, match=f"{name} failed"):
                job(backend="cuda")
            job(backend="cuda")
            assert blocks_in_use(api) <= usual, (name, turn)


def test_memory_that_runs_out_once_is_made_do_with_or_handed_to_the_cpu(job):
    expected, outcomes = job(backend="cpu"), set()
    for name, turn in failures_of(job, CALLS_THAT_ALLOCATE):
        with as_the_gpu(FailingOnce(name, turn, OUT_OF_MEMORY)):
            with warnings.catch_warnings(record=True, action="always") as caught:
                result = job(backend="auto")
            outcomes.add(is_handed_on := any("cuda failed" in str(w.message) for w in caught))
            if is_handed_on:
                np.testing.assert_array_equal(result, expected)
    assert False in outcomes
