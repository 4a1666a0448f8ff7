"""Every kernel compiles with NVRTC alone, which needs no GPU."""

from concurrent.futures import wait
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from tests.support import SAME_SIZE_FILTERS, measured_chain, noise
from tileloupe.kernels.compile.passes import portable_passes
from tileloupe.kernels.cuda import cubin_cache, kernel
from tileloupe.kernels.cuda.compiler import Compiler
from tileloupe.kernels.cuda.extent import extent_kernel
from tileloupe.kernels.cuda.kernel import SinkKind, cuda_files, with_kernels
from tileloupe.kernels.cuda.objects.labels import object_kernel
from tileloupe.kernels.cuda.planes import ArrayLayout, offset_of_input
from tileloupe.kernels.cuda.program import copying_kernel
from tileloupe.kernels.cuda.reductions import reducing_kernel
from tileloupe.kernels.cuda.stages.kernels import STATES, operation_kernel
from tileloupe.kernels.cuda.swizzles import with_swizzle_calls
from tileloupe.kernels.cuda.tuned import tuned_passes
from tileloupe.kernels.errors import GpuError
from tileloupe.kernels.evaluate.job import Job
from tileloupe.tiles.source import ArraySource

H100_SHARED_BYTES = 227 * 1024
NEWEST_DRIVER = 13000
FIVE_WIDE = "convolve:matrix=[[1,2,3,4,5],[5,4,3,2,1]]"


@pytest.fixture(scope="module")
def compiler():
    with closing(Compiler(90, NEWEST_DRIVER)) as compiler:
        yield compiler


def codes(filters, dtype, sink=SinkKind.SURFACE, has_alpha=True, tuned=False, associated=None):
    source = ArraySource(noise(2, 2, 4, dtype), has_alpha=has_alpha)
    source.format = replace(source.format, associated=associated)
    plan = Job.whole(source, measured_chain(source, filters)).plan
    passes = tuned_passes(plan, H100_SHARED_BYTES) if tuned else portable_passes(plan)
    return [each.code for _, each in with_kernels(passes, sink)]


def assert_compile(compiler, sources):
    assert not any("#include" in code for code in sources)
    for cubin in wait([compiler.request(code) for code in sources]).done:
        assert cubin.result().startswith(b"\x7fELF")


@pytest.mark.parametrize("name", SAME_SIZE_FILTERS)
def test_every_filter_compiles_for_every_tile_type(compiler, name):
    kinds = ("uint8", True), ("uint16", False), ("float32", True)
    assert_compile(compiler, [c for t, alpha in kinds for c in codes([name], t, has_alpha=alpha)])


@pytest.mark.parametrize(
    "text", ["invert", "levels:channels=alpha", "unsharp", "median", "top-hat", "clahe"]
)
def test_filters_compile_for_associated_alpha(compiler, text):
    sources = codes([text], "float32", tuned=True, associated=(0, 1, 2))
    assert "colour_cover(v, " in sources[-1].partition("leading_points")[2]
    assert_compile(compiler, sources)


@pytest.mark.parametrize("sink", SinkKind)
def test_every_sink_compiles_for_every_pixel_type(compiler, sink):
    sources = [codes([], dtype, sink)[0] for dtype in ("uint8", "uint16", "float32")]
    assert_compile(compiler, sources)


def codes_for_array(filters, dtype, channels, is_planar=False, shared_bytes=H100_SHARED_BYTES):
    source, size = ArraySource(noise(2, 2, channels, dtype)), np.dtype(dtype).itemsize
    job = Job.whole(source, measured_chain(source, filters))
    steps = (0, 2, 1, 4) if is_planar else (0, 2 * channels, channels, 1)
    steps = tuple(size * step for step in steps)
    layout = ArrayLayout(source.format.dtype, steps, job.view, tuple(range(channels)))
    kind, passes = layout.pixel_type(source.format), tuned_passes(job.plan, shared_bytes)
    return [each.code for _, each in with_kernels(passes, SinkKind.LINEAR, kind, kind)]


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i8", "f2", "f4", "f8"])
def test_arrays_of_every_type_are_read_and_written_directly(compiler, dtype):
    sources = codes_for_array(["invert"], dtype, 1) + codes_for_array(["median"], dtype, 3, True)
    assert all("OutputPixel = ArrayPixel<" in code for code in sources)
    assert_compile(compiler, sources)


def test_the_oldest_gpu_of_cuda_13_is_served():
    with closing(Compiler(75, NEWEST_DRIVER)) as compiler:
        assert_compile(compiler, codes(["median", "unsharp", "open"], "uint8", tuned=True))


def test_values_are_arguments_and_points_are_fused():
    first = codes(["unsharp:sigma=0.1,amount=1", "levels", "invert"], "uint8")
    assert first == codes(["unsharp:sigma=64,amount=3", "levels:low=9,gamma=2", "invert"], "uint8")
    assert len(first) == len(codes(["gaussian"], "uint8"))


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("v = vec4(v.a, v.b, v.g, v.r)", "4, 3, 2, 1"),
        ("v.rgb = vec3(v.xy, 9)", "1, 2, 9, 4"),
        ("v.xyz.rg *= 3", "3, 6, 3, 4"),
        ("v.rgb.b = v.rg[1]", "1, 2, 2, 4"),
        ("v.xy = (v + v).rgb.xy", "2, 4, 3, 4"),
    ],
)
def test_swizzles_have_their_glsl_meaning_in_either_form(compiler, statement, expected):
    def code(lanes):
        """The optimiser drops the false instruction only if it finds the two equal."""
        check = f'vec4 v(1, 2, 3, 4); {statement}; if (v != vec4({lanes})) asm("differs;");'
        return f'{cuda_files("glsl.cu")}\nextern "C" __global__ void run() {{ {check} }}'

    assert_compile(compiler, [code(expected), with_swizzle_calls(code(expected))])
    with pytest.raises(GpuError, match="differs"):
        compiler.request(code("1, 2, 3, 4")).result()


def test_a_compile_error_carries_the_log(compiler):
    with pytest.raises(GpuError, match="no_such_name"):
        compiler.request("void f() { no_such_name(); }").result()
    assert not compiler.has("void f() { no_such_name(); }")


@pytest.mark.parametrize(("architecture", "driver"), [(90, 11080), (30, NEWEST_DRIVER)])
def test_an_nvrtc_that_does_not_fit_names_the_extra(architecture, driver):
    with pytest.raises(GpuError, match=r"\[cu12\] extra"):
        Compiler(architecture, driver)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
@pytest.mark.parametrize(
    "text",
    ["gaussian:sigma=5", "box:radius=9", "top-hat", "median:radius=2", "bilateral", FIVE_WIDE],
)
def test_tuned_kernels_compile(compiler, text, dtype):
    tuned = codes([text], dtype, tuned=True)
    assert tuned != codes([text], dtype)
    assert_compile(compiler, tuned)


def test_the_widest_medians_compile(compiler):
    wanted = ("float32", 3), ("uint8", 7), ("uint16", 4), ("float32", 7)
    assert_compile(compiler, [codes([f"median:radius={r}"], t, tuned=True)[0] for t, r in wanted])


def test_unsharp_and_levels_are_one_tuned_launch():
    assert len(codes(["unsharp", "levels"], "uint8", tuned=True)) == 1


@pytest.mark.parametrize("shared_kib", [48, 64, 99])
@pytest.mark.parametrize("sigma", [2, 4, 16, 64])
@pytest.mark.parametrize(("dtype", "channels"), [("u2", 1), ("u1", 4), ("f4", 4)])
def test_a_gpu_with_little_shared_memory_keeps_a_tuned_gaussian(dtype, channels, sigma, shared_kib):
    source = ArraySource(noise(2, 2, channels, dtype))
    plan = Job.whole(source, measured_chain(source, [f"gaussian:sigma={sigma}"])).plan
    (only,) = tuned_passes(plan, shared_kib * 1024)
    assert 0 < only.sweep.shared_bytes <= shared_kib * 1024
    assert only.sweep.block_pixels[0] >= 96


def test_the_gaussian_for_little_shared_memory_compiles(compiler):
    sources = [codes_for_array(["gaussian:sigma=8"], t, 4, False, 48 * 1024)[0] for t in "Bf"]
    assert all("#define HAS_ONE_PLANE 1" in code for code in sources)
    assert_compile(compiler, sources)


def test_any_other_kernel_that_lacks_shared_memory_gives_way_to_the_general_one():
    source = ArraySource(noise(2, 2, 4, "f4"))
    plan = Job.whole(source, measured_chain(source, ["dilate:radius=64"])).plan
    assert [each.sweep for each in tuned_passes(plan, 64 * 1024)] == list(plan.fusions[0].sweeps)


@pytest.mark.parametrize("associated", [None, (0, 1, 2)])
def test_code_is_shared_only_by_passes_that_would_have_the_same(monkeypatch, associated):
    texts = [
        *SAME_SIZE_FILTERS,
        "invert:channels=0",
        "invert:channels=alpha",
        "curves:points=[[0,1],[1,0]]",
    ]
    texts += ["gaussian:sigma=3", "box:radius=3", "median:radius=2", FIVE_WIDE, "erode:radius=3"]
    chains = [[*before, text] for before in ([], ["box"]) for text in texts]

    def every_code():
        with_kernels.cache_clear()
        return [codes(c, "f4", tuned=t, associated=associated) for c in chains for t in (0, 1)]

    shared = every_code()
    monkeypatch.setattr(kernel, "_kernel_of", kernel._kernel_of.__wrapped__)
    assert every_code() == shared


def test_a_tuned_kernel_whose_arguments_would_not_fit_keeps_the_general_one():
    points = ",".join(f"[{8 * n},{7 * n}]" for n in range(32))
    source, filters = ArraySource(noise(2, 2)), [f"curves:points=[{points}]"] * 5
    plan = Job.whole(source, measured_chain(source, ["gaussian:sigma=64", *filters])).plan
    route = with_kernels(tuned_passes(plan, H100_SHARED_BYTES), SinkKind.SURFACE)
    before_values = offset_of_input(4)
    assert before_values + max(len(each.values) for _, each in route) <= 4096


def test_the_kernels_for_statistics_and_foreign_arrays_compile(compiler):
    movers = [copying_kernel(size).code for size in (1, 2, 4, 8)]
    extents = [extent_kernel(np.dtype(name)).code for name in ("i4", "u4", "i8", "u8", "f8")]
    assert_compile(compiler, [reducing_kernel().code, *movers, *extents])


def test_cubins_are_cached_on_disk_and_a_damaged_one_is_compiled_again(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    compiles, compile_for_real = [], Compiler._compile
    monkeypatch.setattr(Compiler, "_compile", lambda *a: compiles.append(1) or compile_for_real(*a))

    def fetch(architecture=90):
        with closing(Compiler(architecture, NEWEST_DRIVER)) as compiler:
            return compiler.request(reducing_kernel().code).result(), len(compiles)

    cubin, _ = fetch()
    assert fetch() == (cubin, 1)
    (file,) = cubin_cache.CubinCache("any").folder.iterdir()
    file.write_bytes(file.read_bytes()[:-9])
    assert fetch() == (cubin, 2)
    assert fetch(80)[1] == 3


def test_the_cache_stays_within_its_size_and_may_be_unwritable(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(cubin_cache, "_MAX_FILES", 8)
    cache = cubin_cache.CubinCache("any")
    for number in range(30):
        cache.store(str(number), b"cubin")
    assert 0 < len(list(cache.folder.iterdir())) <= 8
    cache.folder = next(cache.folder.iterdir()) / "under a file"
    cache.store("code", b"cubin")
    assert cache.load("code") is None


@pytest.mark.parametrize("types", ["u2 u2 f4", "f4 f2 f4", "i8 u8 f8", "f2 f8 f8"])
def test_the_operations_of_stages_compile(compiler, types):
    out, given, real = map(np.dtype, types.split())
    blending = ("SKIPS_MISSING", given.kind == "f"), ("HAS_ALPHA", given.itemsize == 2)
    variants = [
        *(("copy", ()), ("copy", (("WHOLE", "unsigned char"),)), ("median", ())),
        *(("resample", (("PICKS", picks), *blending)) for picks in (False, True)),
        ("warp", (("HAS_OUTSIDE", True), ("LAST_IS_ALPHA", True), *blending)),
        *(("reduce", (("STATE", name), ("STATE_BYTES", size))) for name, size in STATES.values()),
        ("combine", (("OPERATION", "least"),)),
        ("mix", (("INPUTS", 3), ("TAKES_DENSITIES", True))),
    ]
    kernels = (operation_kernel(name, (out, given, given, real), d, 3) for name, d in variants)
    assert_compile(compiler, [each.code for each in kernels])


@pytest.mark.parametrize("dtype", ["uint8", "int32", "float16"])
def test_the_kernels_for_objects_compile(compiler, dtype):
    kernels = [object_kernel(name, np.dtype(dtype)) for name in ("pack", "measure")]
    kernels += object_kernel("label"), object_kernel("paint")
    assert_compile(compiler, [each.code for each in kernels])
