"""The halver's fragment shader and its compute shader, against means that NumPy takes."""

from types import SimpleNamespace

import numpy as np
import pytest

from tests.support import noise, run_frame
from tileloupe.interop.render.halving import Halver, patches_after
from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.gl.api import GL
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.pyramid import reduced
from tileloupe.tiles.source import ArraySource


@pytest.fixture(params=["fragment", "compute"])
def halved(request, engine, own, monkeypatch):
    """Give a view's RGBA after one halving and after two, by either kind of shader."""
    computes = request.param == "compute"
    if computes and not engine.devices.renderer.has_compute_shaders:
        pytest.skip("OpenGL 4.3 is needed")
    halver = own(Halver(SimpleNamespace(prefers_compute=computes)))

    def halved(name, source, view=None):
        strategy, job = engine.strategies[name], Job.whole(source, ())
        job = job.over(view or job.view)
        run_frame(engine, strategy, job)
        with monkeypatch.context() as patch:
            unused = "glDrawArrays" if computes else "glDispatchCompute"
            patch.setattr(GL, unused, lambda *_: pytest.fail("the other shader ran"))
            halver.catch_up(strategy.results, job, 2)
        if computes:  # The halver's own barrier is for sampling, and not for reading back.
            GL.glMemoryBarrier(GL.GL_ALL_BARRIER_BITS)
        return [read(strategy.results, job.view, count) for count in (1, 2)]

    return halved


def read(results, view, halvings):
    whole = reduced(view, halvings)
    rgba = np.zeros((whole.height, whole.width, 4))
    for patch in patches_after(halvings, results, view):
        rgba[patch.region.slices_in(whole)] = patch.texture.read(patch.texels)
    return rgba


def block_sums(values, side):
    for axis in (0, 1):
        values = np.add.reduceat(values, range(0, values.shape[axis], side), axis, dtype=float)
    return values


def block_means(values, side, weights=1):
    """A block at the edge has only the pixels that are there."""
    weights = np.isfinite(values) * np.asarray(weights, float)
    with np.errstate(invalid="ignore"):
        return block_sums(np.nan_to_num(values) * weights, side) / block_sums(weights, side)


@pytest.mark.parametrize("name", ["gl-batched", "gl-per-tile"])
@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_integers_become_the_rounded_mean_of_their_block(halved, name, dtype):
    pixels = noise(301, 523, 3, dtype)
    once, twice = halved(name, ArraySource(pixels))
    np.testing.assert_array_equal(once[..., :3], np.rint(block_means(pixels, 2)))
    np.testing.assert_allclose(twice[..., :3], block_means(pixels, 4), rtol=0, atol=1)


def test_missing_samples_are_left_out(halved):
    pixels = noise(301, 523, 3, "float32")
    pixels[noise(301, 523, seed=1) < 128] = np.nan
    once, _ = halved("gl-batched", ArraySource(pixels))
    assert np.isnan(once).any()
    np.testing.assert_allclose(once[..., :3], block_means(pixels, 2), rtol=0, atol=1e-6)


def test_colour_is_weighted_by_alpha(halved):
    pixels = noise(300, 300, 4) | 1
    once, _ = halved("gl-batched", ArraySource(pixels))
    colour, alpha = pixels[..., :3], pixels[..., 3:]
    expected = np.dstack([block_means(colour, 2, alpha), block_means(alpha, 2)])
    # It rounds to quarters first.
    np.testing.assert_allclose(once, expected, rtol=0, atol=0.63)


def test_slots_that_wrap_around_are_halved_in_place(halved):
    pixels, view = noise(1400, 1400), Rect(768, 768, 512, 512)
    once, twice = halved("gl-batched", ArraySource(pixels), view)
    seen = pixels[768:1280, 768:1280]
    np.testing.assert_array_equal(once[..., :3], np.rint(block_means(seen, 2)))
    np.testing.assert_allclose(twice[..., :3], block_means(seen, 4), rtol=0, atol=1)
