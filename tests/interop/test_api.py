"""The sharing API: against a stand-in for the driver, and with a GPU against the real one."""

import re
import threading

import numpy as np
import pytest
from cuda.bindings import driver as bindings

from tests.fake_driver import FakeDriver, Recorder
from tests.interop.test_capture import POSITION, draw_quad, with_quad
from tests.support import OTHER_GPU_CURE, ROOT, gl_image, noise, run_python
from tileloupe import TileloupeError, interop
from tileloupe.interop import (
    Capture,
    mapped,
    share_buffer,
    share_renderbuffer,
    share_texture,
)
from tileloupe.interop.api import handles as shared
from tileloupe.interop.gl.buffer import Buffer
from tileloupe.kernels.cuda.driver import Driver
from tileloupe.kernels.gl.api import GL


@pytest.fixture(params=["stand-in", pytest.param("real", marks=pytest.mark.gpu)])
def recorder(request, monkeypatch):
    recorder = Recorder(FakeDriver() if request.param == "stand-in" else bindings)
    driver = Driver(recorder)
    monkeypatch.setattr(shared, "started_driver", lambda: driver)
    return recorder


@pytest.fixture
def texture(own):
    return lambda name="RGBA8", size=(8, 4): own(gl_image(name, size))


def test_any_number_are_mapped_in_one_call_and_unmapped_after_an_error(recorder, own, texture):
    handles = [own(share_texture(texture().name)) for _ in range(5)]
    handles.append(own(share_buffer(own(Buffer((4,))).name)))
    recorder.take_counts()
    with pytest.raises(ZeroDivisionError), mapped(*handles) as views:
        len(views) / 0
    assert recorder.arguments["cuGraphicsMapResources"][0] == 6
    counts = recorder.take_counts()
    assert counts["cuGraphicsMapResources"] == counts["cuGraphicsUnmapResources"] == 1
    with mapped(handles[0]) as (image,):
        assert image.surface
        assert (image.shape, image.dtype) == ((4, 8, 4), np.uint8)


def test_a_kernel_that_faults_is_an_error_and_gl_is_never_made_to_wait_for_it(
    monkeypatch, own, texture
):
    driver = Driver(recorder := Recorder(FakeDriver()))
    monkeypatch.setattr(shared, "started_driver", lambda: driver)
    handle = own(share_texture(texture().name))
    recorder.take_counts()
    with pytest.raises(TileloupeError, match="ILLEGAL_ADDRESS"), mapped(handle):
        recorder.failures = {"cuStreamSynchronize": 700}
    assert "cuGraphicsUnmapResources" not in recorder.calls


def test_ctrl_c_in_the_wait_for_the_stream_still_unmaps(monkeypatch, own, texture):
    def interrupted(_stream):
        raise KeyboardInterrupt

    driver = Driver(fake := FakeDriver())
    monkeypatch.setattr(shared, "started_driver", lambda: driver)
    with pytest.raises(KeyboardInterrupt), mapped(own(share_texture(texture().name))):
        fake.cuStreamSynchronize = interrupted
    assert not fake.mapped


def test_mapping_twice_and_use_after_the_end_are_explained(recorder, own, texture):
    image, buffer = own(share_texture(texture().name)), own(share_buffer(own(Buffer((4,))).name))
    with pytest.raises(TileloupeError, match="listed twice"), mapped(image, image):
        pass
    with mapped(image, buffer) as views:
        with pytest.raises(TileloupeError, match="mapped already"), mapped(image):
            pass
        with pytest.raises(TileloupeError, match=r"still mapped; leave .* before close"):
            image.close()
    for use in (lambda: views[0].surface, lambda: views[0].texture, lambda: views[1].address):
        with pytest.raises(TileloupeError, match="has been unmapped; use it only inside"):
            use()
    image.close()
    with pytest.raises(TileloupeError, match=r"closed; call share_texture\(\)"), mapped(image):
        pass
    with pytest.raises(TileloupeError, match="takes what share_texture"), mapped(image.name):
        pass


def test_a_texture_has_no_linear_view_and_the_next_frame_still_maps(recorder, own, texture):
    handle = own(share_texture(texture().name))
    for view_of in (np.asarray, lambda i: i.as_cupy(), lambda i: i.__cuda_array_interface__):
        with (
            pytest.raises(TileloupeError, match=r"not linear memory.*to_cupy"),
            mapped(handle) as (image,),
        ):
            view_of(image)
    with mapped(handle) as (image,):
        assert image.surface


def test_a_capture_is_not_taken_while_it_is_mapped(recorder, framebuffer, own):
    framebuffer("RGBA8")
    (capture := own(Capture())).take(depth=False)
    with mapped(capture.colour), pytest.raises(TileloupeError, match=r"before take\(\)"):
        capture.take(depth=False)


@pytest.mark.parametrize(
    ("name", "is_renderbuffer", "samples", "message"),
    [
        ("DEPTH_COMPONENT24", False, 0, r"depth format GL_DEPTH_COMPONENT24.*Capture\(\).take"),
        ("DEPTH24_STENCIL8", True, 0, r"depth format GL_DEPTH24_STENCIL8.*Capture\(\).take"),
        ("RGBA8", True, 4, r"multisampled.*Capture\(\).take"),
    ],
)
def test_a_format_that_cuda_refuses_is_named(own, name, is_renderbuffer, samples, message):
    target = own(gl_image(name, (4, 4), is_renderbuffer, samples))
    with pytest.raises(TileloupeError, match=message):
        (share_renderbuffer if is_renderbuffer else share_texture)(target.name)


def test_three_channels_are_refused(texture):
    name = texture().name
    GL.glTexImage2D(GL.GL_TEXTURE_2D, 0, GL.GL_RGB8, 4, 4, 0, GL.GL_RGB, GL.GL_UNSIGNED_BYTE, None)
    with pytest.raises(TileloupeError, match=r"GL_RGB8.*such as GL_RGBA8"):
        share_texture(name)


def test_a_renderbuffer_passed_as_a_buffer(own):
    # Each kind counts its own names, so some are both.
    made = (own(gl_image("RGBA8", (1, 1), True)).name for _ in range(999))
    with pytest.raises(
        TileloupeError, match=r"renderbuffer, not a buffer; use .*share_renderbuffer"
    ):
        share_buffer(next(name for name in made if not GL.glIsBuffer(name)))


def test_with_no_current_context_every_call_says_so():
    errors = []

    def elsewhere():
        for call in (lambda: share_buffer(1), lambda: Capture().take(), mapped().__enter__):
            with pytest.raises(TileloupeError) as raised:
                call()
            errors.append(str(raised.value).partition(",")[0])

    (thread := threading.Thread(target=elsewhere)).start()
    thread.join()
    assert errors == ["no OpenGL context is current in this thread"] * 3


@pytest.mark.parametrize("function", ["cuGLGetDevices", "cuGraphicsGLRegisterImage"])
def test_gl_on_another_gpu_is_explained(texture, engine, monkeypatch, function):
    driver = Driver(Recorder(FakeDriver(), **{function: 304}))
    monkeypatch.setattr(shared, "started_driver", lambda: driver)
    renderer = re.escape(engine.devices.renderer.name)
    with pytest.raises(TileloupeError, match=rf"{renderer}.*another GPU.*{OTHER_GPU_CURE}"):
        share_texture(texture().name)


def test_the_api_needs_no_qt_and_is_documented():
    code = "import sys; from tileloupe.interop import *; print(*sys.modules)"
    loaded = run_python("-c", code).stdout
    assert "tileloupe.interop.api.capture" in loaded
    assert "PySide6" not in loaded
    page = (ROOT / "docs" / "interop.md").read_text(encoding="utf-8")
    assert all(f"`{name}(" in page for name in interop.__all__)


@pytest.fixture(params=["cupy", "torch"])
def library(request):
    return request.getfixturevalue(request.param)


def on_gpu(library, array):
    return (
        library.asarray(array) if library.__name__ == "cupy" else library.from_numpy(array).cuda()
    )


def on_host(array):
    return array.get() if hasattr(array, "get") else array.cpu().numpy()


@pytest.mark.gpu
def test_a_mapped_buffer_is_an_array_without_a_copy(own, library):
    buffer, values = own(Buffer((5, 3))), np.arange(15, dtype="f4").reshape(5, 3)
    buffer.write_from(values.ctypes.data)
    handle = own(share_buffer(buffer.name))
    for _ in range(2):
        with mapped(handle) as (view,):
            array = getattr(view, f"as_{library.__name__}")(library.float32, (-1, 3))
            array[1:] *= 2
            with pytest.raises(TileloupeError, match="has 60 bytes"):
                view.as_cupy("float32", (4, 4))
    np.testing.assert_array_equal(buffer.read(), values * np.array([[1], [4], [4], [4], [4]]))


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["R8", "RG16", "RGBA8", "RGBA16F", "R32F", "RGBA32F", "RG32I"])
@pytest.mark.parametrize("is_renderbuffer", [False, True])
def test_an_image_is_copied_both_ways(own, library, name, is_renderbuffer):
    target = own(gl_image(name, (12, 5), is_renderbuffer))
    wider = noise(5, 20, target.format.channels, target.format.dtype)
    with mapped(own((share_renderbuffer if is_renderbuffer else share_texture)(target.name))) as (
        image,
    ):
        image.copy_from(on_gpu(library, wider)[:, :12])
        copy = getattr(image, f"to_{library.__name__}")()
    for found in (target.read(), on_host(copy)):
        np.testing.assert_array_equal(found, wider[:, :12], strict=True)


KERNEL = """
extern "C" __global__ void run(cudaTextureObject_t from, cudaSurfaceObject_t to) {
    surf2Dwrite(tex2D<float4>(from, threadIdx.x, blockIdx.x), to, 16 * threadIdx.x, blockIdx.x);
}"""


@pytest.mark.gpu
def test_a_position_passes_a_texture_object_and_a_surface_bit_for_bit(
    framebuffer, own, texture, cupy
):
    drawn = framebuffer("RGBA32F")
    draw_quad(colour=POSITION)
    result = texture("RGBA32F", (40, 30))
    handles = own(share_renderbuffer(drawn.targets[0].name)), own(share_texture(result.name))
    with mapped(*handles) as (source, sink):
        cupy.RawKernel(KERNEL, "run")(
            (30,), (40,), (np.uint64(source.texture), np.uint64(sink.surface))
        )
    np.testing.assert_array_equal(result.read(), with_quad(POSITION, 0), strict=True)


@pytest.mark.gpu
def test_an_array_that_does_not_fit_is_explained(own, texture, library):
    name = texture().name
    GL.glTexImage2D(GL.GL_TEXTURE_2D, 0, GL.GL_RGBA, 8, 4, 0, GL.GL_RGBA, GL.GL_FLOAT, None)
    with mapped(own(share_texture(name))) as (image,):
        for array, message in (
            (
                on_gpu(library, np.zeros((4, 8, 4), "f4")),
                "GL_RGBA8.*allocate the image as GL_RGBA32F",
            ),
            (on_gpu(library, np.zeros((4, 8, 3), "u1")), r"shaped \(4, 8, 3\)"),
            (on_gpu(library, np.zeros((4, 16, 4), "u1"))[:, ::2], "not contiguous"),
            (np.zeros((4, 8, 4), "u1"), "not on a GPU"),
        ):
            with pytest.raises(TileloupeError, match=message):
                image.copy_from(array)


@pytest.mark.gpu
def test_gl_waits_for_slow_work_on_the_current_stream(own, torch):
    buffer = own(Buffer((4,)))
    handle = own(share_buffer(buffer.name))
    with torch.cuda.stream(torch.cuda.Stream()), mapped(handle) as (view,):
        tensor = view.as_torch("float32")
        torch.cuda._sleep(100_000_000)
        tensor.fill_(7)
    assert buffer.read().tolist() == [7] * 4


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("name", "needs", "output"),
    [
        ("depth_to_cupy", "cupy", "(480, 640, 1) 0.25\n(480, 640, 1) 0.50\n"),
        ("tensor_to_texture", "torch", "-1.5\n-0.5\n"),
    ],
)
def test_the_examples_run(request, name, needs, output):
    request.getfixturevalue(needs)
    process = run_python(ROOT / "examples" / f"{name}.py")
    assert (process.returncode, process.stdout) == (0, output), process.stderr
