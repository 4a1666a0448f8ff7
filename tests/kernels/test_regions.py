"""The pixels that regions cover, and their figures."""

import math
import tracemalloc

import numpy as np
import pytest
from skimage import draw
from skimage.measure import points_in_poly

from tests.support import noise
from tileloupe.kernels.statistics import median
from tileloupe.kernels.statistics.region_figures import measure
from tileloupe.kernels.statistics.regions import Kind, Region
from tileloupe.tiles.affine import Affine
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.errors import TileloupeError
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.metadata import PixelSize
from tileloupe.tiles.source import ArraySource

WHOLE = Rect(0, 0, 90, 70)
CENTRES = np.mgrid[:70, :90][::-1].reshape(2, -1).T + 0.5
COSINE, SINE = math.cos(math.radians(30)), math.sin(math.radians(30))
TURN = Affine(COSINE, SINE, 3, -SINE, COSINE, 25)


def measured(pixels, region):
    return measure(ArraySource(pixels), region, [0], Token())


def all_of(pixels):
    return measured(pixels, Region.between("", (0, 0), (pixels.shape[1] - 1, len(pixels) - 1)))


@pytest.mark.parametrize("seed", range(8))
def test_a_polygon_covers_what_scikit_image_says_in_any_block(seed):
    corners = np.random.default_rng(seed).uniform(-20, 110, (3 + 4 * seed, 2))
    region = Region.of("", Kind.POLYGON, [corners])
    inside = points_in_poly(CENTRES, corners).reshape(70, 90)
    for block in (WHOLE, Rect(31, 17, 20, 9), Rect(89, 0, 1, 70)):
        np.testing.assert_array_equal(region.covers(block), inside[block.slices_in(WHOLE)])


def test_an_ellipse_turns_with_the_picture():
    seen = Region.between("", (10, 12), (60, 38), Kind.ELLIPSE).seen_in(TURN)
    (x, y), inside = TURN.at(35.5, 25.5), np.zeros((70, 90), bool)
    inside[draw.ellipse(y - 0.5, x - 0.5, 13.5, 25.5, inside.shape, math.radians(30))] = True
    np.testing.assert_array_equal(seen.covers(WHOLE), inside)
    rows, columns = np.nonzero(inside)
    assert inside[seen.box.slices_in(WHOLE)].sum() == len(rows)
    assert seen.box.width <= np.ptp(columns) + 3


def test_a_rectangle_turns_with_the_picture_and_comes_back_whole():
    region = Region.between("", (10, 12), (60, 38))
    seen, (x, y) = region.seen_in(TURN), TURN.inverse.at(*CENTRES.T)
    inside = (x > 10) & (x < 61) & (y > 12) & (y < 39)
    np.testing.assert_array_equal(seen.covers(WHOLE).ravel(), inside)
    assert seen.size_text(PixelSize(2, 3, "nm")) == "102 x 81 nm"
    assert seen.seen_in(Affine()) == region


def test_a_flip_or_a_right_angle_keeps_the_pixels_on_an_outline():
    region = Region.of("", Kind.POLYGON, [[(10, 10), (50, 10), (10, 50)]])
    mask = region.covers(WHOLE)
    np.testing.assert_array_equal(region.seen_in(Affine(-1, 0, 90)).covers(WHOLE), mask[:, ::-1])
    turned = region.seen_in(Affine(0, 1, 0, -1, 0, 90))
    np.testing.assert_array_equal(turned.covers(Rect(0, 0, 70, 90)), np.rot90(mask))


@pytest.mark.parametrize("most_kept", [100, 2**20])
@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "f2", "f4", "f8"])
def test_the_median_and_the_sum_are_numpys(monkeypatch, dtype, most_kept):
    monkeypatch.setattr(median, "_MOST_KEPT", most_kept)
    pixels = noise(20, 600, 1, dtype)[..., 0]
    if pixels.dtype.kind == "f":
        pixels = np.where(pixels > 0.9, np.nan, pixels - 0.7).astype(dtype)
    for part in (pixels, pixels[:19, :599], np.repeat(pixels[:1, :2], 300, axis=1)):
        found, exact = all_of(part), part.astype(np.float64)
        assert found.medians[0] == np.nanmedian(exact)
        assert found.figures[0].sum == pytest.approx(np.nansum(exact), rel=1e-13)


def test_the_sum_of_wide_integers_keeps_every_digit():
    pixels = np.full((30, 30), 2**62 + 1, np.int64)
    assert all_of(pixels).figures[0].sum == 900 * (2**62 + 1)


def test_a_median_takes_far_less_memory_than_its_samples(monkeypatch):
    monkeypatch.setattr(median, "_MOST_KEPT", 2**16)
    pixels = noise(2048, 4096, 1, "float64")
    tracemalloc.start()
    try:
        found, (_, peak) = all_of(pixels), tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert found.medians[0] == np.median(pixels)
    assert peak < pixels.nbytes / 3


def test_the_area_counts_missing_samples_but_nothing_outside_the_image():
    pixels = np.ones((10, 10), np.float32)
    pixels[0] = np.nan
    found = measured(pixels, Region.between("", (-5, -5), (3, 4)))
    assert (found.area(PixelSize(2, 3, "nm")), found.figures[0].pixels) == (4 * 5 * 6, 4 * 4)
    outside = measured(pixels, Region.between("", (20, 20), (30, 30), Kind.ELLIPSE))
    assert (outside.area(None), outside.medians[0]) == (0, None)


@pytest.mark.parametrize(
    ("kind", "ring", "cause"),
    [
        (Kind.POLYGON, [(0, 0), (5, 5)], "too few points"),
        (Kind.POINT, [(math.nan, 0)], "not a number"),
        (Kind.RECTANGLE, [(0, 0), (5, 0), (9, 9), (0, 5)], "parallel"),
        (Kind.ELLIPSE, [(0, 0), (5, 0), (5, 0), (0, 0)], "no width or no height"),
    ],
)
def test_positions_that_make_no_shape_are_refused(kind, ring, cause):
    with pytest.raises(TileloupeError, match=cause):
        Region.of("", kind, [ring])
