"""`auto` says so and goes on when one of our own kernels does not compile."""

import numpy as np
import pytest

import tileloupe
from tests.support import noise, whole
from tileloupe.kernels.compile.passes import portable_passes
from tileloupe.kernels.compile.shaders import portable_code
from tileloupe.kernels.errors import CompileError
from tileloupe.kernels.evaluate import backends
from tileloupe.kernels.reference import ReferenceEvaluator

PIXELS = noise(8, 9)
OURS = 'pass.cu(41): error: class "vec2" has no member "x"\n  and much more'


@pytest.fixture
def broken_cuda(monkeypatch):
    class Broken(ReferenceEvaluator):
        name, is_on_gpu, log = "cuda", True, OURS

        def evaluate_group(self, job):
            raise CompileError("CUDA", self.log, portable_code(portable_passes(job.plan)[0]))

    monkeypatch.setattr(backends, "cuda_evaluator", lambda _ordinal: Broken())
    return Broken


@pytest.fixture
def kernel(tmp_path):
    (path := tmp_path / "dim.glsl").write_text("vec4 apply(vec4 v) { return 255.0 - v; }")
    return path


def test_process_warns_and_gives_the_result(broken_cuda):
    with pytest.warns(UserWarning, match='cuda failed, so the (gl|cpu) .*no member "x"$'):
        np.testing.assert_array_equal(tileloupe.process(PIXELS, "invert"), ~PIXELS)
    with pytest.warns(UserWarning, match="cuda failed"):
        assert "level=" in tileloupe.freeze(PIXELS, "otsu")[0]


def test_an_export_notes_it(broken_cuda, run):
    np.testing.assert_array_equal(whole(run(PIXELS, "a.npy", "invert", backend="auto")), ~PIXELS)
    assert "cuda failed" in run.notes


def test_a_named_backend_never_falls_back(broken_cuda):
    with pytest.raises(tileloupe.TileloupeError, match="did not compile"):
        tileloupe.process(PIXELS, "invert", "cuda")


def test_a_users_kernel_is_blamed_only_for_its_own_lines(broken_cuda, kernel):
    with pytest.warns(UserWarning, match="so the gl backend made it"):
        np.testing.assert_array_equal(tileloupe.process(PIXELS, "dim", kernels=kernel), ~PIXELS)
    broken_cuda.log = 'pass.cu(100001): error: expected a ";"'
    with pytest.raises(tileloupe.TileloupeError, match=r"dim.glsl, line 1: expected"):
        tileloupe.process(PIXELS, "dim", kernels=kernel)
