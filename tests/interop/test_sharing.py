"""The calls that the CUDA strategies make: to a stand-in, and with a GPU to the real driver too."""

from contextlib import ExitStack, closing

import numpy as np
import pytest
from cuda.bindings import driver as bindings

from tests.fake_driver import FakeDriver, Recorder
from tests.support import OTHER_GPU_CURE, filtered, noise, reference, run_frame, run_python
from tileloupe.interop import Capture, mapped
from tileloupe.interop.api import handles as shared
from tileloupe.interop.engine import Engine
from tileloupe.interop.scenes import SCENES
from tileloupe.interop.scenes.deferred import Deferred
from tileloupe.interop.scenes.moment import Moment
from tileloupe.interop.scenes.route import open_route
from tileloupe.kernels.chain.syntax import parse_chain
from tileloupe.kernels.cuda.driver import Driver
from tileloupe.kernels.errors import GpuError
from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.gl.api import GL
from tileloupe.kernels.gl.formats import BY_NAME
from tileloupe.kernels.gl.texture import GlImage, Texture
from tileloupe.tiles.chart import chart_source
from tileloupe.tiles.source import ArraySource

MAP, UNMAP, LAUNCH = "cuGraphicsMapResources", "cuGraphicsUnmapResources", "cuLaunchKernel"
REGISTER, UNREGISTER = "cuGraphicsGLRegisterImage", "cuGraphicsUnregisterResource"
CUDA_STRATEGIES = ["cuda-per-tile", "cuda-batched", "cuda-atlas"]


@pytest.fixture
def start(engine):
    """Make a second engine, on a given driver, in the shared GL context."""
    with ExitStack() as stack:
        yield lambda api: stack.enter_context(closing(Engine(Driver(api))))


@pytest.fixture(params=["stand-in", pytest.param("real", marks=pytest.mark.gpu)])
def recorder(request):
    return Recorder(FakeDriver() if request.param == "stand-in" else bindings)


@pytest.mark.parametrize(
    ("name", "maps", "textures"),
    [("cuda-per-tile", 64, 64), ("cuda-batched", 1, 64), ("cuda-atlas", 1, 1)],
)
def test_the_order_and_count_of_calls_for_64_tiles(start, recorder, name, maps, textures):
    engine, job = start(recorder), Job.whole(chart_source(), ())
    recorder.take_counts()
    run_frame(engine, engine.strategies[name], job)
    assert recorder.take_counts()[REGISTER] == textures

    frame = run_frame(engine, engine.strategies[name], job)
    assert [c for c in recorder.calls if c in (MAP, LAUNCH, UNMAP)] == [MAP, LAUNCH, UNMAP] * maps
    assert frame.maps == maps
    assert recorder.calls[-1] == "cuStreamSynchronize", "the clock must stop at finished work"
    counts = recorder.take_counts()
    assert counts["cuGraphicsSubResourceGetMappedArray"] == textures
    assert not counts.keys() & {REGISTER, "cuSurfObjectCreate", "cuMemAlloc", "cuMemcpy2DAsync"}


@pytest.mark.parametrize("name", ["cuda-batched", "cuda-atlas"])
def test_a_chain_is_one_map_and_one_launch_a_pass(start, name):
    engine = start(recorder := Recorder(FakeDriver()))
    job = Job.whole(chart_source(), parse_chain(["unsharp", "levels", "invert", "sobel", "log"]))
    run_frame(engine, engine.strategies[name], job)
    assert [c for c in recorder.calls if c in (MAP, LAUNCH, UNMAP)] == [MAP, LAUNCH, LAUNCH, UNMAP]
    assert recorder.arguments["cuModuleLoadData"][0].startswith(b"\x7fELF")


@pytest.mark.parametrize("name", CUDA_STRATEGIES)
def test_surfaces_are_rebuilt_when_a_mapped_array_moves(start, name):
    engine = start(fake := FakeDriver())
    job = Job.whole(ArraySource(noise(10, 300)), ())
    run_frame(engine, engine.strategies[name], job)
    first, fake.arrays_move = set(fake.surfaces), True
    run_frame(engine, engine.strategies[name], job)
    assert len(fake.surfaces) == len(first)
    assert fake.surfaces.isdisjoint(first)


@pytest.mark.parametrize("name", CUDA_STRATEGIES)
def test_a_mismatched_array_is_a_clear_error_and_is_unmapped(start, name):
    engine = start(fake := FakeDriver())
    fake.channels = 2
    with pytest.raises(GpuError, match=r"GL_RGBA32F as .* 2 channels"):
        filtered(engine, engine.strategies[name], ArraySource(noise(2, 2, 4, "float32")))
    assert not fake.mapped


@pytest.mark.parametrize(("name", "textures"), [*zip(CUDA_STRATEGIES, (2, 2, 1), strict=True)])
def test_changing_images_leaves_no_registration_behind(start, name, textures):
    engine = start(fake := FakeDriver())
    for source in [ArraySource(noise(512, 512)), ArraySource(noise(200, 300))] * 50:
        run_frame(engine, engine.strategies[name], Job.whole(source, ()))
    assert len(fake.registered) == engine.devices.sharing.live_registrations == textures
    engine.close()
    assert (fake.registered, fake.surfaces, fake.allocations) == ({}, set(), set())


@pytest.mark.parametrize("code", [304, 999, 219, 100])
@pytest.mark.parametrize("call", ["cuGLGetDevices", REGISTER])
def test_refused_sharing_explains_itself_and_auto_falls_back(start, call, code):
    engine = start(Recorder(FakeDriver(), **{call: code}))
    for name in CUDA_STRATEGIES:
        with pytest.raises(GpuError) as refusal:
            engine.choose(name)
        for part in (engine.devices.renderer.name, f"({code})", OTHER_GPU_CURE):
            assert part in str(refusal.value)
    assert engine.choose("auto").name == "cuda-host"


@pytest.mark.gpu
@pytest.mark.parametrize("call", ["cuGLGetDevices", REGISTER])
def test_the_host_route_shows_the_right_pixels_where_sharing_is_refused(start, call):
    engine, source = start(Recorder(bindings, **{call: 304})), ArraySource(noise(9, 300))
    fallback = engine.choose("auto")
    assert fallback.name == "cuda-host"
    np.testing.assert_array_equal(filtered(engine, fallback, source), reference(source))


def test_the_buffer_route_maps_once_and_leaves_nothing_behind(start):
    engine = start(recorder := Recorder(fake := FakeDriver()))
    run_frame(engine, engine.strategies["cuda-pbo"], Job.whole(ArraySource(noise(300, 600)), ()))
    assert [c for c in recorder.calls if c in (MAP, LAUNCH, UNMAP)] == [MAP, LAUNCH, UNMAP]
    engine.close()
    assert not fake.registered


def test_auto_takes_the_atlas_where_sharing_works(start, recorder):
    assert start(recorder).choose("auto").name == "cuda-atlas"


def test_too_little_memory_to_share_is_not_blamed_on_another_gpu(start):
    reason = start(Recorder(FakeDriver(), **{REGISTER: 2})).unavailable["cuda-atlas"]
    assert ("OUT_OF_MEMORY" in reason, "another GPU" in reason) == (True, False)


def test_gl_strategies_run_on_after_a_kernel_has_faulted(start):
    engine, source = start(recorder := Recorder(FakeDriver())), ArraySource(noise(9, 9))
    filtered(engine, engine.strategies["cuda-atlas"], source)
    recorder.failures = {"cuStreamSynchronize": 700}
    with pytest.raises(GpuError, match="ILLEGAL_ADDRESS"):
        filtered(engine, engine.strategies["cuda-atlas"], source)
    found = filtered(engine, engine.strategies["gl-batched"], source)
    np.testing.assert_array_equal(found, reference(source))


@pytest.mark.parametrize("name", [*CUDA_STRATEGIES, "cuda-pbo"])
def test_what_a_fault_has_left_mapped_is_not_deleted(start, name):
    engine, source = start(recorder := Recorder(fake := FakeDriver())), ArraySource(noise(9, 9))
    strategy, job = engine.strategies[name], Job.whole(source, ())
    strategy.prepare(job)
    recorder.failures = {"cuStreamSynchronize": 700}
    with pytest.raises(GpuError, match="ILLEGAL_ADDRESS"):
        strategy.render(job)
    engine.give_up_cuda("it has faulted")
    assert [fake.is_alive(resource) for resource in fake.mapped] == [True]


def test_a_scene_does_not_delete_what_a_fault_has_left_mapped(start, monkeypatch):
    engine = start(recorder := Recorder(fake := FakeDriver()))
    monkeypatch.setattr(shared, "started_driver", lambda: engine.devices.sharing.driver)
    route = open_route(Deferred, "textures", (9, 9), engine.devices)
    recorder.failures = {"cuStreamSynchronize": 700}
    with pytest.raises(GpuError, match="ILLEGAL_ADDRESS"):
        route.run(Moment(), with_kernel=False)
    route.close()
    assert {fake.is_alive(resource) for resource in fake.mapped} == {True}


@pytest.mark.parametrize(
    ("scene", "name"), [(scene, name) for scene in SCENES.values() for name in scene.routes]
)
def test_after_a_fault_a_route_deletes_all_but_what_is_registered(start, monkeypatch, scene, name):
    engine = start(recorder := Recorder(fake := FakeDriver()))
    monkeypatch.setattr(shared, "started_driver", lambda: engine.devices.sharing.driver)
    made, start_image = [], GlImage.__init__

    def noted(image, *arguments):
        start_image(image, *arguments)
        exists = GL.glIsTexture if isinstance(image, Texture) else GL.glIsRenderbuffer
        made.append((exists, image.name))

    monkeypatch.setattr(GlImage, "__init__", noted)
    route = open_route(scene, name, (9, 9), engine.devices)
    recorder.failures = {"cuStreamSynchronize": 700}
    with pytest.raises(GpuError, match="ILLEGAL_ADDRESS"):
        route.run(Moment(), with_kernel=False)
    route.close()
    assert bool(fake.registered) == (name != "host")
    assert all(map(fake.is_alive, fake.registered))
    images = [each for each in fake.registered.values() if len(each) > 1]
    assert sum(bool(exists(number)) for exists, number in made) == len(images) < len(made)


def test_after_a_fault_the_host_strategy_deletes_its_atlas(start):
    engine = start(recorder := Recorder(FakeDriver()))
    strategy, job = engine.strategies["cuda-host"], Job.whole(ArraySource(noise(9, 9)), ())
    strategy.prepare(job)
    atlas, recorder.failures = strategy.results.texture.name, {"cuStreamSynchronize": 700}
    with pytest.raises(GpuError, match="ILLEGAL_ADDRESS"):
        strategy.render(job)
    engine.give_up_cuda("it has faulted")
    assert not GL.glIsTexture(atlas)


def test_a_capture_does_not_delete_what_a_fault_has_left_mapped(start, monkeypatch):
    engine = start(recorder := Recorder(fake := FakeDriver()))
    monkeypatch.setattr(shared, "started_driver", lambda: engine.devices.sharing.driver)
    with closing(Texture(9, 9, BY_NAME["GL_RGBA8"])) as target, Capture() as capture:
        capture.take(target.framebuffer.name, depth=False)
        colour, recorder.failures = capture.colour, {"cuStreamSynchronize": 700}
        with pytest.raises(GpuError, match="ILLEGAL_ADDRESS"), mapped(colour):
            pass
    assert [fake.is_alive(resource) for resource in fake.mapped] == [True]


def test_a_gl_failure_is_ours_even_with_pyopengls_own_checking_on():
    code = (
        "import OpenGL.GL, numpy\n"
        "from tileloupe.gui.application import offscreen_context\n"
        "from tileloupe.kernels.gl.texture import Texture\n"
        "with offscreen_context():\n"
        "    Texture(10**6, 1, numpy.dtype('uint8'))"
    )
    assert "GpuError: OpenGL reported" in run_python("-c", code).stderr.splitlines()[-1]


def test_kernels_of_earlier_chains_are_unloaded_and_come_back(start, recorder, monkeypatch):
    monkeypatch.setattr("tileloupe.kernels.cuda.device._SPARE_KERNELS", 1)
    engine, source = start(recorder), ArraySource(noise(9, 9))
    for name in ("invert", "log", "levels", "linear", "invert"):
        found = filtered(engine, engine.strategies["cuda-atlas"], source, name)
    counts = recorder.take_counts()
    assert (counts["cuModuleLoadData"], counts["cuModuleUnload"]) == (5, 3)
    if recorder.api is bindings:
        np.testing.assert_array_equal(found, reference(source, "invert"))
