"""Every kernel compiles with NVRTC alone, which needs no GPU."""

from concurrent.futures import wait
from contextlib import closing

import numpy as np
import pytest

from tileloupe.kernels.cuda.compiler import Compiler
from tileloupe.kernels.cuda.kernel import SinkKind, kernel_for
from tileloupe.kernels.errors import GpuError
from tileloupe.kernels.filters import FILTERS
from tileloupe.kernels.passes import portable_passes
from tileloupe.kernels.plan import plan_chain
from tileloupe.kernels.syntax import parse_chain
from tileloupe.tiles.pixels import PixelFormat

NEWEST_DRIVER = 13000


@pytest.fixture(scope="module")
def compiler():
    with closing(Compiler(90, NEWEST_DRIVER)) as compiler:
        yield compiler


def codes(filters, dtype, sink=SinkKind.SURFACE, has_alpha=True):
    pixel_format = PixelFormat.of(np.zeros((1, 1, 4), dtype), has_alpha)
    passes = portable_passes(plan_chain(parse_chain(filters), pixel_format))
    return [kernel_for(p, sink if p.output is None else SinkKind.LINEAR).code for p in passes]


def assert_compile(compiler, sources):
    assert not any("#include" in code for code in sources)
    for cubin in wait([compiler.request(code) for code in sources]).done:
        assert cubin.result().startswith(b"\x7fELF")


@pytest.mark.parametrize("name", FILTERS)
def test_every_filter_compiles_for_every_tile_type(compiler, name):
    kinds = ("uint8", True), ("uint16", False), ("float32", True)
    assert_compile(compiler, [c for t, alpha in kinds for c in codes([name], t, has_alpha=alpha)])


@pytest.mark.parametrize("sink", SinkKind)
def test_every_sink_compiles_for_every_pixel_type(compiler, sink):
    sources = [codes([], dtype, sink)[0] for dtype in ("uint8", "uint16", "float32")]
    half = sources[1].replace("Pixel = Rgba16;", "Pixel = Rgba16F;")
    assert half != sources[1]
    assert_compile(compiler, [*sources, half])


def test_the_oldest_gpu_of_cuda_13_is_served():
    with closing(Compiler(75, NEWEST_DRIVER)) as compiler:
        assert_compile(compiler, codes(["unsharp"], "uint8"))


def test_values_are_arguments_and_points_are_fused():
    first = codes(["unsharp:sigma=0.1,amount=1", "levels", "invert"], "uint8")
    assert first == codes(["unsharp:sigma=64,amount=3", "levels:low=9,gamma=2", "invert"], "uint8")
    assert len(first) == len(codes(["gaussian"], "uint8"))


def test_a_compile_error_carries_the_log(compiler):
    with pytest.raises(GpuError, match="no_such_name"):
        compiler.request("void f() { no_such_name(); }").result()


@pytest.mark.parametrize(("architecture", "driver"), [(90, 11080), (30, NEWEST_DRIVER)])
def test_an_nvrtc_that_does_not_fit_names_the_extra(architecture, driver):
    with pytest.raises(GpuError, match=r"\[cu12\] extra"):
        Compiler(architecture, driver)
