"""Zoomed out, a screen pixel is the mean of the image under it, wherever the tile borders lie."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.sparse import csr_array

from tests.support import noise, run_frame
from tileloupe.interop.render.mosaic import BACKGROUND, DrawOptions
from tileloupe.interop.render.viewport import Viewport
from tileloupe.kernels.chain.syntax import parse_chain
from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.gl.api import GL
from tileloupe.kernels.gl.texture import Texture
from tileloupe.tiles.grid import TILE_SIZE, Rect, merge_tiles, tiles_touching
from tileloupe.tiles.source import ArraySource

# In levels: that of a halving and the screen's own, in one pixel and in the few that show a line.
ROUNDING, SUMMED_ROUNDING = 1.5, 3
RED = [255, 0, 0]


@pytest.fixture(params=["fragment", "compute"])
def draw(request, engine, own, monkeypatch):
    """Draw a layer with either kind of shader, and return the screen's RGB from the top down."""
    computes = request.param == "compute"
    if computes and not engine.devices.renderer.has_compute_shaders:
        pytest.skip("OpenGL 4.3 is needed")
    # With it goes the program that a GPU uses for every strategy.
    if computes:
        monkeypatch.setattr(engine.mosaic, "_is_software", False)

    def draw(results, job, viewport, minus=None, amplification=None):
        screen = own(Texture(viewport.width, viewport.height, np.dtype(np.uint8)))
        halvings = 0 if minus else viewport.halvings
        engine.halver.catch_up(results, job, halvings)
        screen.bind_framebuffer()
        engine.mosaic.clear(GL.GL_COLOR_BUFFER_BIT)
        options = DrawOptions(amplification=amplification, target=screen.name if computes else 0)
        engine.mosaic.draw(results, job, viewport, options, halvings=halvings, minus=minus)
        return screen.read(Rect(0, 0, screen.width, screen.height))[::-1, :, :3].astype(float)

    return draw


def computed(engine, name, pixels):
    strategy, job = engine.strategies[name], Job.whole(ArraySource(pixels), ())
    run_frame(engine, strategy, job)
    return strategy.results, job


def overlaps(origin, zoom, pixels, texels):
    """The share of each screen pixel that each of the image's covers, along one axis."""
    edges = (np.arange(texels + 1) - origin) * zoom
    starts = np.arange(pixels)[:, None]
    return np.maximum(np.minimum(edges[1:], starts + 1) - np.maximum(edges[:-1], starts), 0)


def box_filtered(pixels, viewport, background=BACKGROUND):
    down = overlaps(viewport.top, viewport.zoom, viewport.height, pixels.shape[0])
    across = overlaps(viewport.left, viewport.zoom, viewport.width, pixels.shape[1])
    down, across = csr_array(down), csr_array(across)
    planes = [down @ (pixels[..., n] - float(background[n])) @ across.T for n in range(3)]
    return np.dstack(planes) + background


def around(side, zoom, pan):
    """A view of the whole of a square image, with a margin."""
    pixels = int(side * zoom) + 8
    return Viewport(pixels, pixels, -(2 + pan) / zoom, -(3 - pan) / zoom, zoom)


@pytest.mark.parametrize("zoom", [0.93, 0.71, 0.53, 0.37, 0.26, 0.14])
def test_a_line_gives_the_light_of_its_area_wherever_it_lies(engine, draw, displaying_name, zoom):
    length, reach = 1027, 5
    places = [(0, 130, 255, 512, 767, length - 1), (0, 256, 400, 511, 768, 1023)]
    for lines, are_rows in product(places, (False, True)):
        pixels = np.zeros((64, length, 3), np.uint8)
        pixels[:, lines] = 255
        pixels = pixels.swapaxes(0, int(are_rows)).copy()
        results, job = computed(engine, displaying_name, pixels)
        for pan in (0, 0.2, 0.45, 0.7, 0.9):
            size, origin = (int(length * zoom) + 8, 4), (-(2 + pan) / zoom, 0)
            order = -1 if are_rows else 1
            viewport = Viewport(*size[::order], *origin[::order], zoom)
            unlit = box_filtered(np.zeros_like(pixels), viewport)
            light = (draw(results, job, viewport) - unlit).swapaxes(0, int(are_rows))[..., 0]
            for line in lines:
                centre = int((line - origin[0]) * zoom)
                summed = light[:, max(centre - reach, 0) : centre + reach].sum(axis=1)
                assert np.abs(summed - 255 * zoom).max() <= SUMMED_ROUNDING, (line, are_rows, pan)


@pytest.mark.parametrize("zoom", [1 / 2, 1 / 8, 1 / 11])
@pytest.mark.parametrize("width", [257, 259, 263])
def test_the_last_column_is_no_brighter_for_filling_part_of_a_texel(engine, draw, zoom, width):
    pixels = np.zeros((256, width, 3), np.uint8)
    pixels[:, -1] = 255
    viewport = Viewport(140, 10, 0, 0, zoom)
    shown = draw(*computed(engine, "gl-batched", pixels), viewport)
    light = shown - box_filtered(np.zeros_like(pixels), viewport)
    assert light[5, :, 0].sum() == pytest.approx(255 * zoom, abs=SUMMED_ROUNDING)


def test_the_furthest_zoom_leaves_out_no_line(engine, draw):
    pixels = np.zeros((600, 2048, 3), np.uint8)
    pixels[:, 1024:1088] = 255
    results, job = computed(engine, "gl-batched", pixels)
    for left in range(0, 200, 40):
        shown = draw(results, job, Viewport(8, 2, left, 0, 1 / 210))
        assert shown[1, :, 0].sum() == pytest.approx(255 * 64 / 210, abs=SUMMED_ROUNDING)


@pytest.mark.parametrize("zoom", [0.9, 0.57, 0.43])
def test_a_footprint_follows_slots_that_wrap_around(engine, draw, displaying_name, zoom):
    # In blocks of 2x2, which one halving keeps as they are.
    pixels = np.kron(noise(700, 700), np.ones((2, 2, 1), np.uint8))
    strategy, view = engine.strategies[displaying_name], Rect(768, 768, 512, 512)
    run_frame(engine, strategy, job := Job(ArraySource(pixels), 0, (), view, (view,)))
    assert strategy.results.slots == (4, 4)
    viewport = Viewport(int(500 * zoom), int(500 * zoom), 770.3, 771.6, zoom)
    shown = draw(strategy.results, job, viewport)
    assert np.abs(shown - box_filtered(pixels, viewport)).max() <= ROUNDING


@pytest.mark.parametrize("zoom", [0.83, 0.55, 0.41])
def test_a_pixel_is_drawn_once_all_its_tiles_are_there(engine, draw, displaying_name, zoom):
    pixels = np.kron(noise(384, 384) // 2 + 64, np.ones((2, 2, 1), np.uint8))
    strategy, whole = engine.strategies[displaying_name], Job.whole(ArraySource(pixels), ())
    # Another chain's results stay behind in the slots of the absent tiles.
    stale = replace(whole, chain=parse_chain(["invert"]))
    run_frame(engine, strategy, stale)
    viewport = around(768, zoom, 0.3)
    draw(strategy.results, stale, viewport)
    present = np.array([[1, 1, 0], [1, 1, 1], [0, 1, 1]], bool)
    job = replace(whole, regions=merge_tiles(present, tiles_touching(whole.view), whole.bounds))
    run_frame(engine, strategy, job)
    absent = np.kron(~present, np.ones((TILE_SIZE, TILE_SIZE)))[..., None].repeat(3, axis=2)
    lacks_a_tile = box_filtered(absent, viewport, (0, 0, 0)) > 1e-9
    expected = np.where(lacks_a_tile, BACKGROUND, box_filtered(pixels, viewport))
    assert np.abs(draw(strategy.results, job, viewport) - expected).max() <= ROUNDING


def sides_of_a_difference(engine, name, pixels, is_first):
    """The strategy's result against black in an atlas, or the other way round."""
    other = "cpu" if name != "cpu" else "gl-per-tile"
    sides = computed(engine, name, pixels), computed(engine, other, np.zeros_like(pixels))
    return sides if is_first else sides[::-1]


@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.parametrize("zoom", [0.77, 0.3, 0.06, 0.011])
def test_an_amplified_difference_is_a_box_filter(engine, draw, displaying_name, zoom, is_first):
    pixels = noise(700, 700)
    pixels[250:256] = pixels[:, 512:520] = 255
    first, second = sides_of_a_difference(engine, displaying_name, pixels, is_first)
    for pan in (0.15, 0.6):
        viewport = around(700, zoom, pan)
        shown = draw(*first, viewport, minus=second, amplification=1)
        assert np.abs(shown - box_filtered(pixels, viewport)).max() <= 1


@pytest.mark.parametrize("zoom", [0.77, 0.3, 0.011])
def test_one_wrong_texel_marks_just_the_pixels_that_cover_it(engine, draw, displaying_name, zoom):
    pixels = np.zeros((700, 700, 3), np.uint8)
    for y, x in [(0, 0), (255, 255), (256, 512), (511, 100), (699, 699)]:
        pixels[y, x] = 9
    first, second = sides_of_a_difference(engine, displaying_name, pixels, True)
    for pan in (0.13, 0.37, 0.62):
        viewport = around(700, zoom, pan)
        marked = (draw(*first, viewport, minus=second) == RED).all(axis=2)
        covers_one = box_filtered(pixels, viewport, (0, 0, 0))[..., 0] > 0
        np.testing.assert_array_equal(marked, covers_one)


def test_a_way_of_drawing_is_right_again_after_its_program_has_made_room(engine, draw, monkeypatch):
    monkeypatch.setattr("tileloupe.interop.render.mosaic.MOST_PROGRAMS", 1)
    pixels = noise(64, 64)
    results, job = computed(engine, "gl-batched", pixels)
    used = set()
    for zoom in (1, 0.5, 1, 0.5):
        viewport = Viewport(32, 32, 0, 0, zoom)
        expected = box_filtered(pixels, viewport)
        np.testing.assert_allclose(draw(results, job, viewport), expected, atol=ROUNDING)
        used.add(int(GL.glGetIntegerv(GL.GL_CURRENT_PROGRAM)))
        assert sum(map(bool, map(GL.glIsProgram, used))) == 1
