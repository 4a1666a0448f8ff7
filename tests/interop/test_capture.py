"""Capturing needs only GL, so all but the marked tests run on Mesa too."""

from contextlib import closing

import numpy as np
import pytest
from PySide6.QtGui import QOpenGLContext

from benchmarks.transfers import moves_to_host
from tests.support import run_python
from tileloupe import TileloupeError
from tileloupe.interop import Capture, mapped
from tileloupe.interop.api import depth_copy
from tileloupe.interop.gl.state import number, number_at
from tileloupe.interop.scenes.moment import projection
from tileloupe.kernels.gl.api import GL
from tileloupe.kernels.gl.program import Program

STEPS = {
    "DEPTH_COMPONENT16": 2**-16,
    "DEPTH_COMPONENT24": 2**-23,
    "DEPTH24_STENCIL8": 2**-23,
    "DEPTH_COMPONENT32F": 0,
    "DEPTH32F_STENCIL8": 0,
}
POSITION = np.array([-1.5, 0.001, 1000, 1], np.float32)


def draw_quad(clip_z=-0.5, clip_w=1.0, colour=(1.0, 0.2, 0.0, 1.0)):
    """Over the bottom left 20x10 pixels of a cleared framebuffer. By default its depth is 0.25."""
    vertex = f"""void main() {{
        vec2 corner = vec2(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1);
        gl_Position = vec4(corner * {clip_w}, {clip_z}, {clip_w}); }}"""
    fragment = f"out vec4 c; void main() {{ c = vec4({', '.join(map(str, colour))}); }}"
    GL.glClearColor(0, 0, 0, 0)
    GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)
    GL.glEnable(GL.GL_DEPTH_TEST)
    with closing(Program(fragment, vertex_code=vertex)) as program:
        program.use()
        program.cover(0, 0, 20, 10)
        GL.glUseProgram(0)
    GL.glDisable(GL.GL_DEPTH_TEST)


def with_quad(inside, outside, shape=(30, 40)):
    expected = np.full((*shape, np.size(inside)), outside, np.asarray(inside).dtype)
    expected[:10, :20] = inside
    return expected


@pytest.fixture(params=["compute", "fragment"])
def capture(request, own, monkeypatch):
    if request.param == "fragment":
        monkeypatch.setattr(depth_copy, "has_compute_shaders", lambda: False)
    return own(Capture())


@pytest.mark.parametrize("depth", STEPS)
@pytest.mark.parametrize(("is_renderbuffer", "samples"), [(True, 0), (True, 4), (False, 0)])
def test_a_quad_at_a_quarter_reads_a_quarter(framebuffer, capture, depth, is_renderbuffer, samples):
    drawn = framebuffer("RGBA8", depth, is_renderbuffer=is_renderbuffer, samples=samples)
    draw_quad()
    capture.take(drawn.name)
    np.testing.assert_allclose(capture.read_depth(), with_quad(0.25, 1), rtol=0, atol=STEPS[depth])
    np.testing.assert_array_equal(capture.read_colour(), with_quad([255, 51, 0, 255], 0))


def test_multisampled_textures_are_captured_too(capture):
    name, kind = int(GL.glGenFramebuffers(1)), GL.GL_TEXTURE_2D_MULTISAMPLE
    GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, name)
    GL.glBindTexture(kind, texture := int(GL.glGenTextures(1)))
    GL.glTexImage2DMultisample(kind, 4, GL.GL_DEPTH24_STENCIL8, 40, 30, True)
    GL.glFramebufferTexture2D(GL.GL_FRAMEBUFFER, GL.GL_DEPTH_STENCIL_ATTACHMENT, kind, texture, 0)
    draw_quad()
    GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, 0)
    capture.take(name, colour=False)
    np.testing.assert_allclose(capture.read_depth(), with_quad(0.25, 1), atol=1e-6)
    GL.glDeleteFramebuffers(1, [name])
    GL.glDeleteTextures(1, [texture])


def test_float_colours_arrive_bit_for_bit_from_any_attachment(framebuffer, capture):
    drawn = framebuffer("RGBA8", "RGBA32F")
    GL.glDrawBuffers([GL.GL_COLOR_ATTACHMENT1])
    draw_quad(colour=POSITION)
    capture.take(drawn.name, depth=False, attachment=1)
    np.testing.assert_array_equal(capture.read_colour(), with_quad(POSITION, 0), strict=True)


def test_it_follows_a_new_size_and_format(framebuffer, capture):
    for size, depth in (((40, 30), "DEPTH_COMPONENT16"), ((21, 77), "DEPTH32F_STENCIL8")):
        framebuffer("RGBA8", depth, size=size)
        draw_quad()
        capture.take()
        np.testing.assert_allclose(capture.read_depth(), with_quad(0.25, 1, size[::-1]), atol=1e-4)


ORTHOGRAPHIC = np.array([[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, -2 / 9, -11 / 9], [0, 0, 0, 1]])


@pytest.mark.parametrize(("matrix", "far"), [(projection((40, 30)), 60), (ORTHOGRAPHIC, 10)])
@pytest.mark.parametrize("as_gl_stores_it", [False, True])
def test_with_the_projection_depth_is_eye_distance(
    framebuffer, capture, matrix, far, as_gl_stores_it
):
    framebuffer("RGBA8", "DEPTH_COMPONENT32F")
    draw_quad(*(matrix @ (0, 0, -7, 1))[2:])
    capture.take(projection=matrix.T.ravel().tolist() if as_gl_stores_it else matrix)
    np.testing.assert_allclose(capture.read_depth(), with_quad(7.0, far), rtol=1e-4)


SWITCHES = ("SCISSOR_TEST", "BLEND", "CULL_FACE", "DEPTH_TEST", "STENCIL_TEST", "FRAMEBUFFER_SRGB")
SWITCHES += ("RASTERIZER_DISCARD", "COLOR_LOGIC_OP", "CLIP_DISTANCE1", "DITHER")
NUMBERS = (
    "READ_FRAMEBUFFER_BINDING",
    "DRAW_FRAMEBUFFER_BINDING",
    "RENDERBUFFER_BINDING",
    "READ_BUFFER",
)
NUMBERS += (
    "TEXTURE_BINDING_2D",
    "SAMPLER_BINDING",
    "ACTIVE_TEXTURE",
    "CURRENT_PROGRAM",
    "POLYGON_MODE",
)
NUMBERS += ("VERTEX_ARRAY_BINDING", "PIXEL_PACK_BUFFER_BINDING", "PIXEL_UNPACK_BUFFER_BINDING")
NUMBERS += ("PACK_ROW_LENGTH", "PACK_ALIGNMENT", "CLAMP_READ_COLOR", "COLOR_WRITEMASK")


def gl_state():
    state = {name: number(getattr(GL, f"GL_{name}")) for name in (*SWITCHES, *NUMBERS)}
    image = number_at(GL.GL_IMAGE_BINDING_NAME, 0), number_at(GL.GL_IMAGE_BINDING_ACCESS, 0)
    return state | {"image": image, "viewport": list(GL.glGetIntegerv(GL.GL_VIEWPORT))}


def test_it_works_in_any_state_and_leaves_that_and_the_colours_as_they_were(
    framebuffer, capture, own
):
    other, drawn = (
        framebuffer("RGBA8", is_renderbuffer=False),
        framebuffer("RGBA8", "DEPTH24_STENCIL8"),
    )
    draw_quad()
    GL.glReadBuffer(GL.GL_NONE)
    other.draw_into()
    own(Program("void main() {}")).use()
    GL.glActiveTexture(GL.GL_TEXTURE3)
    other.targets[0].bind()
    GL.glBindImageTexture(0, other.targets[0].name, 0, False, 0, GL.GL_READ_ONLY, GL.GL_RGBA8)
    sampler, buffer = int(np.ravel(GL.glGenSamplers(1))[0]), int(GL.glGenBuffers(1))
    GL.glSamplerParameteri(sampler, GL.GL_TEXTURE_COMPARE_MODE, GL.GL_COMPARE_REF_TO_TEXTURE)
    GL.glBindSampler(3, sampler)

    def upset(is_on):
        for name in SWITCHES:
            (GL.glEnable if is_on else GL.glDisable)(getattr(GL, f"GL_{name}"))
        for target in (GL.GL_PIXEL_PACK_BUFFER, GL.GL_PIXEL_UNPACK_BUFFER):
            GL.glBindBuffer(target, buffer * is_on)
        GL.glColorMask(*[not is_on] * 4)
        GL.glPolygonMode(GL.GL_FRONT_AND_BACK, GL.GL_LINE if is_on else GL.GL_FILL)
        GL.glPixelStorei(GL.GL_PACK_ROW_LENGTH, 3 * is_on)

    upset(True)
    GL.glScissor(0, 0, 1, 1)
    GL.glViewport(1, 2, 3, 4)
    try:
        before = gl_state()
        for _ in range(2):
            capture.take(drawn.name)
            depths, colours = capture.read_depth(), capture.read_colour()
            assert gl_state() == before
        assert not GL.glGetError()
    finally:
        upset(False)
        GL.glDeleteSamplers(1, [sampler])
        GL.glDeleteBuffers(1, [buffer])
        GL.glActiveTexture(GL.GL_TEXTURE0)
        GL.glUseProgram(0)
    np.testing.assert_allclose(depths, with_quad(0.25, 1), atol=1e-6)
    for found in (colours, drawn.targets[0].read()):
        np.testing.assert_array_equal(found, with_quad([255, 51, 0, 255], 0))


@pytest.mark.parametrize(
    ("formats", "options", "cure"),
    [
        (["RGBA8"], {}, "has no depth; attach some, or pass depth=False"),
        (["DEPTH_COMPONENT24"], {}, "pass colour=False"),
        (["RGBA8"], {"size": np.array([41, 30])}, "lies inside it"),
        (["RGBA8"], {"framebuffer": 9999}, "has no framebuffer 9999"),
        (["RGBA8"], {"projection": np.ones((3, 3))}, "takes a 4x4 matrix"),
        (["RGBA8"], {"projection": np.eye(4) + 1}, "without the view matrix"),
    ],
)
def test_a_wrong_take_names_the_cure(framebuffer, own, formats, options, cure):
    framebuffer(*formats)
    with pytest.raises(TileloupeError, match=cure):
        own(Capture()).take(**options)


def test_nothing_stale_is_given_out(framebuffer, own):
    framebuffer("RGBA8", "DEPTH_COMPONENT24")
    (capture := own(Capture())).take()
    capture.take(depth=False)
    with pytest.raises(TileloupeError, match=r"call take\(depth=True\) first"):
        capture.read_depth()


OWN_WINDOW = """
import sys
from OpenGL import GL  # First, so that its error checking is on, as in most programs.
from PySide6.QtGui import QGuiApplication, QOpenGLContext, QSurfaceFormat, QWindow
from tileloupe.interop import Capture

application, wanted = QGuiApplication([]), QSurfaceFormat()
wanted.setDepthBufferSize(24)
wanted.setSamples(int(sys.argv[1]))
if int(sys.argv[1]):
    wanted.setVersion(3, 3)
    wanted.setProfile(QSurfaceFormat.CoreProfile)
QSurfaceFormat.setDefaultFormat(wanted)
window, context = QWindow(), QOpenGLContext()
window.setSurfaceType(QWindow.OpenGLSurface)
window.setGeometry(1500, 900, 200, 100)
window.show()
while not window.isExposed():
    application.processEvents()
context.create()
context.makeCurrent(window)
GL.glViewport(0, 0, 200, 100)
GL.glClearDepth(0.25)
GL.glClearColor(1, 0.2, 0, 1)
GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)
with Capture() as capture:
    capture.take(0)
    depths, colours = capture.read_depth(), capture.read_colour()
    print(depths.shape, f"{depths.min():.6f} {depths.max():.6f}", *colours[50, 50, :3])
"""


@pytest.mark.parametrize(("samples", "version"), [(0, None), (4, "3.3")])
def test_the_default_framebuffer_of_another_programs_window(samples, version):
    process = run_python("-c", OWN_WINDOW, samples, MESA_GL_VERSION_OVERRIDE=version)
    assert "Warning" not in process.stderr
    assert process.stdout == "(100, 200, 1) 0.250000 0.250000 255 51 0\n", process.stderr


@pytest.mark.gpu
@pytest.mark.parametrize("depth", STEPS)
def test_cuda_reads_the_quad_and_nothing_moves_to_the_host(framebuffer, own, depth, cupy):
    drawn, capture, found = framebuffer("RGBA8", depth), own(Capture()), []

    def frame():
        drawn.draw_into()
        draw_quad()
        capture.take()
        with mapped(capture.depth, capture.colour) as views:
            found[:] = [view.to_cupy() for view in views]

    assert moves_to_host(frame) == 0
    np.testing.assert_allclose(found[0].get(), with_quad(0.25, 1), rtol=0, atol=STEPS[depth])
    np.testing.assert_array_equal(found[1].get(), with_quad([255, 51, 0, 255], 0))


def test_in_another_context_it_is_refused_and_deletes_nothing(offscreen, framebuffer, own):
    (context, surface, _), other = offscreen, QOpenGLContext()
    framebuffer("RGBA8")
    (capture := own(Capture())).take(depth=False)
    assert other.create()
    other.makeCurrent(surface)
    try:
        for call in (capture.take, capture.read_colour, capture.close):
            with pytest.raises(TileloupeError, match="another is current"):
                call()
    finally:
        context.makeCurrent(surface)


def test_a_program_that_could_not_be_put_back_is_left_in_use(framebuffer, own):
    framebuffer("DEPTH_COMPONENT24")
    with closing(Program("void main() {}")) as program:
        program.use()
    name = number(GL.GL_CURRENT_PROGRAM)
    with pytest.raises(TileloupeError, match=r"glUseProgram\(0\)"):
        own(Capture()).take(colour=False)
    assert number(GL.GL_CURRENT_PROGRAM) == name
    GL.glUseProgram(0)


def test_each_viewport_keeps_its_own_state(framebuffer, capture):
    framebuffer("RGBA8", "DEPTH_COMPONENT24")
    GL.glEnablei(GL.GL_SCISSOR_TEST, 0)
    GL.glViewportIndexedf(1, 1, 2, 3, 4)
    capture.take()
    found = [(GL.glIsEnabledi(GL.GL_SCISSOR_TEST, n), number_at(GL.GL_VIEWPORT, n)) for n in (0, 1)]
    GL.glDisable(GL.GL_SCISSOR_TEST)
    assert found == [(True, 0), (False, 1)]
