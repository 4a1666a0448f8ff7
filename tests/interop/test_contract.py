"""What every strategy must do. The CUDA ones run here when there is a GPU."""

from dataclasses import replace

import numpy as np
import pytest
import tifffile

from tests.support import SAME_SIZE_FILTERS, assert_agrees, filtered, noise, reference, run_frame
from tileloupe.kernels.chain.syntax import parse_chain
from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.filters import FILTERS
from tileloupe.tiles.grid import Rect, merge_tiles, pixels_of
from tileloupe.tiles.source import ArraySource, bounds_of

CHAIN = "unsharp:sigma=1.5,amount=0.7", "levels:low=5%,high=90%,gamma=0.8", "gaussian", "invert"


def test_three_rgb_pixels_keep_their_colours(engine, any_strategy):
    source = ArraySource(np.array([np.eye(3) * 255], np.uint8))
    expected = [[[255, 0, 0, 255], [0, 255, 0, 255], [0, 0, 255, 255]]]
    assert filtered(engine, any_strategy, source).tolist() == expected


def test_floats_come_back_bit_for_bit(engine, any_strategy):
    pixels = np.array([[[-1.5, 0.001, 1000, 1], [np.inf, -0.0, 3e38, np.nan]]], np.float32)
    assert filtered(engine, any_strategy, ArraySource(pixels)).tobytes() == pixels.tobytes()


@pytest.mark.parametrize("shape", [(50, 50, 3), (3, 257, 1), (1, 1, 4), (513, 255, 2)])
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16"])
def test_odd_sizes_copy_exactly(engine, any_strategy, shape, dtype):
    source = ArraySource(noise(*shape, dtype))
    np.testing.assert_array_equal(filtered(engine, any_strategy, source), reference(source))


def test_every_16_bit_value_survives(engine, any_strategy):
    pixels = np.arange(65536, dtype=np.uint16).reshape(256, 256)
    np.testing.assert_array_equal(
        filtered(engine, any_strategy, ArraySource(pixels))[..., 0], pixels
    )


@pytest.mark.parametrize(
    ("dtype", "channels", "has_alpha"),
    [
        ("uint8", 3, False),
        ("uint8", 4, True),
        ("uint16", 2, True),
        ("int16", 4, True),
        ("float32", 4, False),
    ],
)
def test_a_chain_agrees_with_the_untiled_reference(engine, strategy, dtype, channels, has_alpha):
    source = ArraySource(noise(260, 300, channels, dtype), has_alpha=has_alpha)
    assert_agrees(filtered(engine, strategy, source, *CHAIN), reference(source, *CHAIN), dtype)


def test_point_filters_on_associated_alpha_agree(engine, any_strategy):
    pixels = noise(20, 30, 4, "float32")
    pixels[:5, :, 3], pixels[:2] = 0, 0
    source = ArraySource(pixels, has_alpha=True)
    source.format = replace(source.format, associated=(0, 1, 2))
    chain = "levels:gamma=2", "linear:offset=0.1", "linear:gain=0.5,channels=alpha"
    assert_agrees(filtered(engine, any_strategy, source, *chain), reference(source, *chain))


def test_impulses_at_tile_borders_leave_no_seam(engine, strategy):
    pixels = np.zeros((300, 513), np.uint16)
    pixels[255, 255] = pixels[10, 256] = 65535
    source = ArraySource(pixels)
    blurred = filtered(engine, strategy, source, "gaussian:sigma=2")
    assert_agrees(blurred, reference(source, "gaussian:sigma=2"))
    assert blurred[256, 256, 0] == blurred[254, 254, 0] > 1000


def test_transparent_pixels_do_not_darken_a_blur(engine, strategy):
    pixels = np.zeros((20, 300, 4), np.uint8)
    pixels[:, :256] = 255
    blurred = filtered(engine, strategy, ArraySource(pixels), "gaussian:sigma=3")
    assert 0 < blurred[10, 258, 3] < 128
    assert blurred[blurred[..., 3] > 0][:, :3].min() >= 254


def test_missing_samples_stay_missing_and_are_left_out(engine, strategy):
    pixels = noise(30, 270, 4, "float32")
    pixels[5, 255, 0], pixels[9, 256], pixels[20, 3, 3] = np.nan, np.inf, -np.inf
    source = ArraySource(pixels, has_alpha=True)
    result = filtered(engine, strategy, source, *CHAIN)
    np.testing.assert_array_equal(np.isfinite(result), np.isfinite(pixels))
    assert_agrees(result, reference(source, *CHAIN))


def test_halos_that_add_up_to_more_than_a_tile(engine, strategy):
    source = ArraySource(np.kron(noise(2, 13, 1), np.ones((4, 100, 1), np.uint8)))
    filters = "gaussian:sigma=64", "unsharp:sigma=30"
    job = Job(source, 0, parse_chain(filters), Rect(512, 0, 256, 8), (Rect(512, 0, 256, 8),))
    run_frame(engine, strategy, job)
    assert_agrees(strategy.results.read(job.view), reference(source, *filters)[:, 512:768])


def test_a_pan_computes_only_new_tiles_and_wraps_around_the_slots(engine, strategy):
    source = ArraySource(noise(1700, 1900))
    bounds, filters = bounds_of(source), ("gaussian:sigma=0.7",)
    expected, chain = reference(source, *filters), parse_chain(filters)
    computed = []
    for x, y in [(0, 0), (1, 1), (2, 2), (3, 3), (6, 5)]:
        tiles = Rect(x, y, 2, 2)
        view = pixels_of(tiles, bounds)
        results = strategy.results_for(Job(source, 0, chain, view, ()))
        stale = ~results.slot_table.current(Job(source, 0, chain, view, ()))
        job = Job(source, 0, chain, view, merge_tiles(stale, tiles, bounds))
        computed.append(run_frame(engine, strategy, job).tiles)
        assert_agrees(strategy.results.read(view), expected[view.slices_in(bounds)])
    assert computed == [4, 3, 3, 3, 4]


def test_one_region_that_wraps_both_ways(engine, any_strategy):
    source = ArraySource(noise(1400, 1400))
    view = Rect(768, 768, 512, 512)
    run_frame(engine, any_strategy, Job(source, 0, (), view, (view,)))
    assert any_strategy.results.slots == (4, 4)
    np.testing.assert_array_equal(
        any_strategy.results.read(view), reference(source)[768:1280, 768:1280]
    )


def test_a_new_image_never_shows_the_old_one(engine, any_strategy):
    red = ArraySource(np.full((512, 512, 3), (255, 0, 0), np.uint8))
    blue = ArraySource(np.full((200, 300, 3), (0, 0, 255), np.uint8))
    sharing = engine.devices.sharing
    for _ in range(50):
        assert (filtered(engine, any_strategy, red) == (255, 0, 0, 255)).all()
        assert (filtered(engine, any_strategy, blue) == (0, 0, 255, 255)).all()
    shared_textures = {"cuda-per-tile": 2, "cuda-batched": 2, "cuda-atlas": 1, "cuda-pbo": 1}
    assert (sharing.live_registrations if sharing else 0) == shared_textures.get(
        any_strategy.name, 0
    )


def test_a_parameter_change_uploads_nothing_and_a_pan_only_new_tiles(engine):
    source, resident = ArraySource(noise(256, 256 * 8)), engine.devices.gl.residents

    def uploads(x, sigma):
        before, view = resident.uploaded_tiles, Rect(x, 0, 512, 256)
        chain = parse_chain([f"gaussian:sigma={sigma}"])
        engine.strategies["gl-batched"].prepare(Job(source, 0, chain, view, (view,)))
        return resident.uploaded_tiles - before

    assert [uploads(256, 0), uploads(256, 64), uploads(512, 64)] == [4, 0, 1]


def test_filters_with_side_images_and_statistics(engine, strategy, tmp_path):
    tifffile.imwrite(tmp_path / "flat.tif", noise(270, 520, 1, seed=1) // 4 * 2)
    source = ArraySource(noise(270, 520) // 4)
    for each in (f"flat-field:flat={tmp_path / 'flat.tif'}", "clahe", "auto-levels"):
        assert_agrees(filtered(engine, strategy, source, each), reference(source, each))


def test_a_chain_of_every_tuned_kind(engine, strategy):
    source, filters = ArraySource(noise(270, 520, 4)), ("median", "box", "close:radius=3")
    assert_agrees(filtered(engine, strategy, source, *filters), reference(source, *filters))


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16", "float32"])
def test_every_point_filter(engine, any_strategy, dtype):
    pixels = noise(20, 300, 4, dtype)
    if dtype == "float32":
        pixels[3, 3, 1] = np.nan
    source = ArraySource(pixels, has_alpha=True)
    for name in (name for name in SAME_SIZE_FILTERS if not FILTERS[name].window):
        assert_agrees(filtered(engine, any_strategy, source, name), reference(source, name), dtype)


def test_only_opencl_declines_a_window(engine, any_strategy):
    objection = any_strategy.objection(parse_chain(["invert", "median", "sobel:enabled=false"]))
    assert objection.endswith("not median") == any_strategy.name.startswith("opencl")
