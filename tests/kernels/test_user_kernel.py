from contextlib import closing

import numpy as np
import pytest

import tileloupe
from tests.support import ROOT, assert_agrees, noise
from tileloupe.kernels.chain.steps import Step
from tileloupe.kernels.chain.user_kernel import KernelError, explained_compile_errors, load_kernel
from tileloupe.kernels.compile.passes import portable_passes
from tileloupe.kernels.cuda.compiler import Compiler, nvrtc_version
from tileloupe.kernels.cuda.kernel import SinkKind, with_kernels
from tileloupe.kernels.evaluate.job import Job
from tileloupe.tiles.source import ArraySource

EXAMPLES = sorted((ROOT / "examples").glob("*.glsl"))
BROKEN = "// größer\n/* two\nlines */\nvec4 apply(vec4 v) {\n    return v * nothing;\n}\n"
EVERY_FUNCTION = """
// @slider radius = 0.5 from 0 to 1
float power(in float a) { float lowest = 2.; return a / lowest; }
vec4 apply(vec4 v) {
    vec2 p = normalize(position / size) + mod(v.rg, .3);
    vec3 c = mix(sqrt(abs(v.rgb)), pow(v.xyz, vec3(2.0)), step(0.5, v.a)) + sign(v.b - radius);
    c += exp(c) * exp2(-c) + log(1.0 + v.rgb) + log2(1.0 + v.r) + sin(c) * cos(c) + tan(v.rgb);
    c += floor(v.rgb * 3.0) + ceil(v.g) + fract(v.rgb) + roundEven(v.rgb) + atan(p.y, p.x);
    c.r += clamp(distance(p, vec2(1e-1)), 0.0, 1.0) + min(v.r, v.g) + max(length(c), dot(p, p));
    c += atan(vec3(v)) + vec4(vec2(v), roundEven(v[1]), length(v.r)).xyz + float(v == vec4(0.0));
    return vec4(c + smoothstep(0.2, 0.8, v.rgb), power(pow(v.a, 2.0)));
}
"""
SWIZZLES = """
#define HALF_OF(colour) (colour.rgb * 0.5)
struct Moments { float xx, xy; vec3 rgb[2]; };
vec4 doubled(const vec4 v) { return vec4(v.xyz * 2.0, v.w * 2.0); }
vec4 apply(vec4 v) {
    vec3 rgb = HALF_OF(doubled(v));
    Moments m;
    m.xy = rgb.xy.y;
    m.rgb[1] = v.a > 2.0 ? vec3(0.0) : v . rgb;
    m.rgb[1].rg += vec2(1.0, 2.0);
    v.rgb = m.rgb[1];
    v.xyz.xy *= 3.0;
    v.rgb.b -= m.xy;
    v.rg[0] += rgb.b;
    return v;
}
"""


@pytest.fixture
def write(tmp_path):
    def write(text, name="mine.glsl"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


def compile_for_cuda(path):
    chain = (Step.with_defaults(load_kernel(path)),)
    plan = Job.whole(ArraySource(noise(1, 1)), chain).plan
    ((_, kernel),) = with_kernels(portable_passes(plan), SinkKind.SURFACE)
    with closing(Compiler(90, 13000)) as compiler, explained_compile_errors(chain):
        return compiler.request(kernel.code).result()


def test_emboss(gpu_backend):
    pixels = noise(30, 300, 3, "float32")
    luma = np.pad(pixels @ [0.2126, 0.7152, 0.0722], 3, "edge")
    expected = np.dstack([0.5 + 1.5 * (luma[6:, 6:] - luma[:-6, :-6])] * 3).astype("f4")
    found = tileloupe.process(pixels, "emboss:depth=1.5,step_size=3", gpu_backend, kernels=EXAMPLES)
    assert_agrees(found, expected)


def test_vignette_knows_its_place_in_the_image(gpu_backend):
    pixels = np.full((301, 601), 200, np.uint8)
    found = tileloupe.process(pixels, "vignette:strength=0.5", gpu_backend, kernels=EXAMPLES)
    assert (found[150, 300], found[0, 0], found[-1, -1]) == (200, 100, 100)


def test_grey_is_grey_again_for_the_next_kernel(gpu_backend, write):
    tint = write("vec4 apply(vec4 v) { return vec4(v.r + 1.0, 50.0, 90.0, v.a); }", "tint.glsl")
    total = write("vec4 apply(vec4 v) { return vec4(v.r + v.g + v.b); }", "total.glsl")
    row = np.arange(3, dtype=np.uint8)[None]
    found = tileloupe.process(row, ["tint", "total"], gpu_backend, kernels=[tint, total])
    assert found.tolist() == [[3, 6, 9]]


def test_reading_past_the_declared_reach_stops_at_it(gpu_backend, write):
    kernel = write("\ufeff// @reach 1\r\nvec4 apply(vec4 v) { return at(9, 0); }")
    row = np.arange(5, dtype=np.uint8)[None]
    assert tileloupe.process(row, "mine", gpu_backend, kernels=kernel).tolist() == [[1, 2, 3, 4, 4]]


def test_the_documented_functions_mean_the_same_on_both_backends(gpu_backend, write):
    pixels, kernel = noise(20, 20, 4, "float32"), write(EVERY_FUNCTION)
    on_gl = tileloupe.process(pixels, "mine", "gl", kernels=kernel)
    assert_agrees(tileloupe.process(pixels, "mine", gpu_backend, kernels=kernel), on_gl)
    np.testing.assert_allclose(on_gl[..., 3], pixels[..., 3] ** 2 / 2, atol=1e-5)


def test_swizzles_can_be_read_and_assigned(gpu_backend, write):
    pixels = noise(20, 20, 3, "float32")
    r, g, b = np.moveaxis(pixels, 2, 0)
    expected = np.dstack([3 * (r + 1) + b, 3 * (g + 2), b - g])
    assert_agrees(tileloupe.process(pixels, "mine", gpu_backend, kernels=write(SWIZZLES)), expected)


def test_the_examples_and_the_documented_language_compile_for_cuda(write):
    assert len(EXAMPLES) == 2
    for path in (*EXAMPLES, write(EVERY_FUNCTION), write(SWIZZLES, "swizzles.glsl")):
        assert compile_for_cuda(path).startswith(b"\x7fELF")


def test_a_compile_error_has_the_users_line(gpu_backend, write):
    with pytest.raises(KernelError, match=r"mine.glsl, line 5: .*nothing"):
        tileloupe.process(noise(2, 2), ["gaussian", "mine"], gpu_backend, kernels=write(BROKEN))


def test_nvrtcs_error_has_the_users_line(write):
    with pytest.raises(KernelError, match=r"mine.glsl, line 5: .*nothing.*CUDA"):
        compile_for_cuda(write(BROKEN))


def test_nvrtc_names_a_missing_return(write):
    if nvrtc_version() in ("12.0", "12.1"):
        pytest.skip("this NVRTC has no such check")
    with pytest.raises(KernelError, match="line 1: missing return"):
        compile_for_cuda(write("vec4 apply(vec4 v) { v *= 2.0; }"))


def test_the_cpu_says_that_it_cannot():
    with pytest.raises(tileloupe.TileloupeError, match="emboss is a GPU kernel"):
        tileloupe.process(noise(2, 2), "emboss", "cpu", kernels=EXAMPLES)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("void main() {}", "must define vec4 apply"),
        ("vec4 apply(vec4 v) { return at(1, 0); }", "@reach 1"),
        ("\n// @reach 65", "line 2: .*up to 64"),
        ("// @slider gain 3", "line 1: write a slider as"),
        ("// @slider gain = 3 from 0 to 1", "within"),
        ("// @slider x = 0 from 0 to 1", "x is taken"),
        ("// @param gain", "@param is unknown"),
        ('#include "other"\nvec4 apply(vec4 v) { return v; }', "line 1: .*#include"),
    ],
)
def test_a_wrong_file_is_explained(write, text, cause):
    with pytest.raises(KernelError, match=f"mine.glsl: .*{cause}"):
        load_kernel(write(text))


def test_a_kernel_cannot_take_a_built_in_name(write):
    with pytest.raises(KernelError, match="rename"):
        tileloupe.process(noise(1, 1), kernels=write(BROKEN, "Top_Hat.glsl"))
