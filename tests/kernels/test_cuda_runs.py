"""What a call on `cuda` asks of Python and the driver, and how it fits a small GPU."""

from threading import Event, current_thread, main_thread
from types import SimpleNamespace

import numpy as np
import pytest
from cuda.bindings import driver as bindings

import tileloupe
from tests.fake_driver import FakeDriver, Recorder, as_the_gpu
from tests.support import assert_agrees, noise, python_calls, untiled
from tileloupe.kernels.cuda import runs, transfers
from tileloupe.kernels.evaluate import backends
from tileloupe.tiles import background
from tileloupe.tiles.background import wait_for
from tileloupe.tiles.limits import MIB
from tileloupe.tiles.source import ArraySource

QUERIES = "cuCtxGetCurrent", "cuCtxSetCurrent", "cuPointerGetAttribute"


class SmallGpu(Recorder):
    """A driver, real or fake, that reports the limits that a test sets, and keeps to them."""

    def __init__(self, api):
        super().__init__(api)
        self.free_bytes = self.claimed_bytes = 2**33
        self.held, self.peak, self.refusals, self.pinned_bytes, self.grids = {}, 0, 0, 0, []

    def cuMemGetInfo(self):
        return 0, self.claimed_bytes - sum(self.held.values()), 2**33

    def cuMemAlloc(self, size):
        if (wanted := sum(self.held.values()) + size) > self.free_bytes:
            self.refusals += 1
            return (bindings.CUresult.CUDA_ERROR_OUT_OF_MEMORY,)
        status, address = self.__getattr__("cuMemAlloc")(size)
        self.held[int(address)], self.peak = size, max(self.peak, wanted)
        return status, address

    def cuMemFree(self, address):
        del self.held[int(address)]
        return self.api.cuMemFree(address)

    def cuMemAllocHost(self, size):
        self.pinned_bytes += size
        return self.__getattr__("cuMemAllocHost")(size)

    def cuLaunchKernel(self, *arguments):
        self.grids.append(arguments[1:4])
        return self.__getattr__("cuLaunchKernel")(*arguments)


def evaluator_on(api):
    with as_the_gpu(SmallGpu(api)) as gpu:
        gpu.cuda = backends.cuda_evaluator(0)
        yield gpu
    with gpu.cuda.in_use():
        gpu.cuda.memory.trim(0)
    gpu.cuda.device.close()


@pytest.fixture
def stand_in():
    yield from evaluator_on(FakeDriver())


@pytest.fixture
def gpu():
    yield from evaluator_on(bindings)


def described(shape, dtype, address):
    """A GPU array that exists only for the stand-in."""
    layout = {"shape": shape, "typestr": np.dtype(dtype).str, "data": (address, False)}
    return SimpleNamespace(__cuda_array_interface__=layout | {"version": 3, "stream": None})


def process_described(shape, dtype, filters, **options):
    array, out = described(shape, dtype, 2**40), described(shape, dtype, 2**44)
    tileloupe.process(array, filters, out=out, **options)


@pytest.mark.parametrize(
    ("shape", "axes", "filters", "launches"),
    [
        ((4096, 4096), None, "gaussian", 1),
        ((512, 512, 3), None, ["median", "unsharp", "levels"], 2),
        ((32, 3, 512, 512), "NCYX", "gaussian", 1),
        ((80, 512, 512), "CYX", "gaussian", 1),
    ],
)
def test_a_repeated_call_only_makes_its_result_and_launches(
    stand_in, shape, axes, filters, launches
):
    array, held = described(shape, "u2", 2**40), []
    tileloupe.process(array, filters, axes=axes)
    stand_in.take_counts()
    assert python_calls(lambda: held.append(tileloupe.process(array, filters, axes=axes))) <= 60
    counts = {name: n for name, n in stand_in.take_counts().items() if name not in QUERIES}
    assert counts == {"cuMemAlloc": 1, "cuLaunchKernel": launches, "cuStreamSynchronize": 1}


def test_a_repeated_call_on_a_host_array_allocates_nothing(stand_in):
    pixels = noise(512, 512, 1, "uint16")
    tileloupe.process(pixels, "gaussian")
    stand_in.take_counts()
    assert python_calls(lambda: tileloupe.process(pixels, "gaussian")) <= 60
    counts = stand_in.take_counts()
    assert counts["cuLaunchKernel"] == 1
    assert not [name for name in counts if "Alloc" in name]


def test_a_host_array_of_any_size_takes_bounded_pinned_and_device_memory(stand_in):
    pixels = np.broadcast_to(np.uint16(7), (12_000, 12_000))
    tileloupe.process(pixels, "open")
    assert len(stand_in.grids) > 2 * transfers.MOST_STREAMS
    assert 0 < stand_in.pinned_bytes <= 64 * MIB
    assert 0 < stand_in.peak <= runs.KEPT_BYTES


@pytest.mark.parametrize(("shape", "axes"), [((8192, 8192, 4), "YXC"), ((20_000, 512, 8), "ZYX")])
def test_blocks_take_at_most_half_of_the_free_memory_and_grow_with_it(stand_in, shape, axes):
    stand_in.free_bytes = stand_in.claimed_bytes = 100 * MIB
    process_described(shape, "f4", "open", axes=axes)
    assert 10 * MIB < stand_in.peak <= 50 * MIB
    assert not stand_in.refusals
    stand_in.free_bytes = stand_in.claimed_bytes = 2**33
    process_described(shape, "f4", "open", axes=axes)
    assert 100 * MIB < stand_in.peak <= runs.KEPT_BYTES


def test_ctrl_c_leaves_no_thread_at_work(stand_in, monkeypatch):
    pixels, has_begun, may_end, ended = noise(1200, 600, 1, "uint16"), Event(), Event(), []

    def download(*_arguments):
        if current_thread() is main_thread():
            has_begun.wait(60)
        elif not has_begun.is_set():
            has_begun.set()
            ended.append(may_end.wait(60))

    def interrupted_wait(_futures):
        def wait(futures):
            may_end.set()
            wait_for(futures)

        monkeypatch.setattr(background, "wait_for", wait)
        raise KeyboardInterrupt

    tileloupe.process(pixels, "invert")  # Or compiling would meet the interrupt.
    monkeypatch.setattr(transfers.TransferStream, "download", download)
    monkeypatch.setattr(background, "wait_for", interrupted_wait)
    with pytest.raises(KeyboardInterrupt):
        tileloupe.process(pixels, "invert")
    assert ended == [True]


def test_a_call_needs_no_worker_since_none_starts_once_the_main_thread_has_ended(stand_in):
    stand_in.cuda.memory.transfers._threads.shutdown()
    tileloupe.process(noise(1200, 600, 1, "uint16"), "invert", "cuda")
    assert len(stand_in.grids) > 1


def test_blocks_are_halved_when_memory_runs_out_until_nothing_helps(stand_in):
    stand_in.free_bytes = 20 * MIB
    process_described((8192, 8192, 4), "f4", "open")
    assert stand_in.refusals > 1
    assert 5 * MIB < stand_in.peak <= 20 * MIB
    stand_in.cuda.memory.trim(0)
    stand_in.free_bytes = 1000
    with pytest.raises(tileloupe.TileloupeError, match="OUT_OF_MEMORY"):
        process_described((300, 300, 4), "f4", "open")


def test_a_costly_filter_on_a_small_gpu_takes_many_short_launches(stand_in):
    stand_in.cuda.device.multiprocessors = 3
    process_described((8192, 8192), "f4", "invert")
    assert len(stand_in.grids) == 1
    process_described((8192, 8192), "f4", "bilateral:sigma_space=8")
    # One multiprocessor of a GeForce GT 1030 has 32 exponential units at 1.2 GHz.
    exponentials = max(across * 32 * down * 64 for across, down, _ in stand_in.grids[1:]) * 31**2
    assert 4 * exponentials / (3 * 32 * 1.2e9) < 0.5


@pytest.mark.gpu
@pytest.mark.parametrize("is_on_gpu", [False, True])
@pytest.mark.parametrize("claimed_bytes", [MIB, 2**33], ids=["known", "taken by another program"])
def test_little_memory_gives_the_same_pixels(gpu, cupy, is_on_gpu, claimed_bytes):
    pixels, filters = noise(500, 700, 3, "uint16"), ["open", "unsharp", "auto-levels"]
    gpu.free_bytes, gpu.claimed_bytes = 3 * MIB, claimed_bytes
    found = tileloupe.process(cupy.asarray(pixels) if is_on_gpu else pixels, filters, "cuda")
    assert_agrees(found.get() if is_on_gpu else found, untiled(ArraySource(pixels), *filters))
    assert bool(gpu.refusals) == (claimed_bytes > gpu.free_bytes)


@pytest.mark.gpu
@pytest.mark.parametrize(("shared_kib", "sigma"), [(48, 4), (48, 16), (64, 64), (99, 16)])
@pytest.mark.parametrize(("dtype", "channels"), [("uint8", 4), ("float32", 3), ("float32", 4)])
def test_little_shared_memory_gives_the_same_gaussian_in_one_launch(
    gpu, shared_kib, sigma, dtype, channels
):
    pixels, text = noise(70, 900, channels, dtype), f"gaussian:sigma={sigma}"
    pixels[20:50, 300:500] = 0
    if dtype == "float32":
        pixels[33, 700, 1] = np.nan
    gpu.cuda.device.max_shared_bytes = shared_kib * 1024
    found = tileloupe.process(pixels, text, "cuda")
    assert_agrees(found, untiled(ArraySource(pixels), text))
    assert len(gpu.grids) == 1
    assert 0 < gpu.arguments["cuLaunchKernel"][7] <= shared_kib * 1024


@pytest.mark.gpu
@pytest.mark.parametrize("order", ["<u2", ">u2"])
def test_blocks_on_several_streams_and_in_several_pieces_join_up(gpu, monkeypatch, order):
    monkeypatch.setattr(runs, "LEAST_BLOCK_BYTES", 40_000)
    monkeypatch.setattr(runs, "MOST_BLOCK_BYTES", 40_000)
    monkeypatch.setattr(transfers, "PINNED_BYTES", 9_000)
    pixels = noise(400, 300, 3, "uint16")
    found = tileloupe.process(pixels.astype(order)[::-1], "median", "cuda")
    assert found.dtype == order
    np.testing.assert_array_equal(found, untiled(ArraySource(pixels[::-1]), "median"))
    assert len(gpu.grids) > len(gpu.cuda.memory.transfers.started) > 1
