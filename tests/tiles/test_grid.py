import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from tileloupe.tiles.grid import Rect, merge_tiles, split_into_tiles, tiles_touching

BOUNDS = Rect(0, 0, 10_000, 10_000)
RECTS = st.builds(
    Rect, st.integers(0, 6), st.integers(0, 6), st.integers(-2, 6), st.integers(-2, 6)
)


def test_edge_tiles_are_cut_to_the_region():
    assert list(split_into_tiles(Rect(256, 0, 257, 3))) == [(256, 0, 256, 3), (512, 0, 1, 3)]


@given(RECTS.filter(lambda each: min(each) >= 0), RECTS)
def test_the_strips_around_a_hole_cover_the_rest_once(whole, hole):
    def points(rect):
        return [(x, y) for x in range(rect.x, rect.right) for y in range(rect.y, rect.bottom)]

    strips = whole.without(hole)
    assert all(strip.area for strip in strips)
    covered = sorted(point for strip in strips for point in points(strip))
    assert covered == sorted(set(points(whole)) - set(points(hole)))


def test_an_empty_region_touches_no_tile():
    assert tiles_touching(Rect(5, 5, 0, 9)).area == 0


def test_a_diagonal_pan_leaves_two_rectangles():
    stale = np.ones((4, 5), bool)
    stale[:3, :4] = False
    assert merge_tiles(stale, Rect(0, 0, 5, 4), BOUNDS) == (
        (1024, 0, 256, 768),
        (0, 768, 1280, 256),
    )


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=7)))
def test_merged_regions_cover_each_chosen_tile_once(chosen):
    tiles = Rect(2, 3, *chosen.shape[::-1])
    covered = np.zeros(chosen.shape, int)
    for region in merge_tiles(chosen, tiles, BOUNDS):
        covered[tiles_touching(region).slices_in(tiles)] += 1
    np.testing.assert_array_equal(covered, chosen)
