import numpy as np
import pytest
import tifffile

import tileloupe
from tests.support import measured_chain, nodata_tag, noise, spoil_tile
from tileloupe.kernels.evaluate.filtered import FilteredSource
from tileloupe.kernels.statistics import histogram
from tileloupe.kernels.statistics.region_figures import measure
from tileloupe.kernels.statistics.regions import Kind, Region
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.image import ImageFile
from tileloupe.tiles.source import ArraySource


def measured(source, start, end, is_line=False):
    channels = range(source.format.channels)
    region = Region.between("", start, end, Kind.LINE if is_line else Kind.RECTANGLE)
    return measure(source, region, channels, Token())


def counted(pixels, counts_all=False):
    return list(histogram.histograms(ArraySource(pixels), [0], counts_all, Token()))


@pytest.mark.parametrize("dtype", ["uint8", "int16", "uint32", "float16", "float64"])
def test_the_filtered_source_is_what_process_gives(dtype):
    pixels, filters = noise(300, 530, 5, dtype), ["gaussian:sigma=2,channels=[0,4]"]
    source = ArraySource(pixels)
    found = FilteredSource(source, measured_chain(source, filters)).read(201, 99, 320, 190)
    assert found.dtype == pixels.dtype
    np.testing.assert_allclose(found, tileloupe.process(pixels, filters)[99:289, 201:521], 1e-6)
    np.testing.assert_array_equal(found[..., 1:4], pixels[99:289, 201:521, 1:4])


@pytest.mark.parametrize("offset", [0, 1e9])
def test_a_rectangles_figures_are_numpys_whatever_the_offset(offset):
    pixels = noise(700, 1100, 2, "float64") + offset
    pixels[300, 300, 0] = np.nan
    for channel, found in measured(ArraySource(pixels), (2000, 650), (7, 3)).figures.items():
        part = pixels[3:651, 7:, channel]
        expected = np.nanmean(part), np.nanstd(part, ddof=1), np.nanmin(part), np.nanmax(part)
        figures = found.mean, found.deviation, found.minimum, found.maximum
        assert figures == pytest.approx(expected, rel=1e-7)
        assert found.pixels == part.size - (channel == 0)


def test_nodata_and_damage_are_left_out_before_and_after_the_chain(tmp_path):
    pixels = np.full((256, 512), 7, np.int16)
    pixels[0, :10] = -1
    path = tmp_path / "a.tif"
    tifffile.imwrite(
        path, pixels, tile=(256, 256), compression="zlib", extratags=[nodata_tag("-1")]
    )
    spoil_tile(path, 1)
    source = ImageFile(path).stack(tolerant=True).source_at(0)
    for filters, columns in (([], 256), (["box:radius=3"], 253)):
        filtered = FilteredSource(source, measured_chain(source, filters))
        found = measured(filtered, (0, 0), (511, 255)).figures[0]
        assert (found.pixels, found.minimum, found.maximum) == (columns * 256 - 10, 7, 7)


def test_a_profile_has_real_samples_in_order_and_stops_at_the_border():
    pixels = noise(400, 700, 1, "int64")
    line = measured(ArraySource(pixels), (799, 0), (1, 399), is_line=True)
    columns, rows = line.profile.points.T
    assert columns.tolist() == list(range(699, 0, -1))
    assert np.abs(rows - (799 - columns) / 2).max() <= 0.5
    np.testing.assert_array_equal(line.profile.values.samples[0], pixels[rows, columns])


@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint16", "int16"])
def test_short_integers_are_counted_exactly(dtype):
    pixels = noise(300, 600, 1, dtype)
    found, places = counted(pixels)[-1], pixels.ravel().astype(int) - np.iinfo(dtype).min
    np.testing.assert_array_equal(found.counts[0], np.bincount(places, minlength=2**16))
    assert found.beyond(0, 10, 99) == ((pixels < 10).mean(), (pixels > 99).mean())
    assert found.saturated_share(0) == np.mean(pixels == np.iinfo(dtype).max)


@pytest.mark.parametrize(
    ("values", "total"),
    [([0, 0.5, 1, np.nan, np.inf], 3), ([np.nan] * 2, 0), ([5, 5], 2), ([-1e308, 1e308], 2)],
)
def test_floats_are_counted_without_what_is_missing(values, total):
    found = counted(np.array([values], float))[-1]
    assert (found.counts[0].sum(), found.missing) == (total, len(values) - total)


def test_a_large_image_is_sampled_at_full_resolution_and_says_so(monkeypatch):
    monkeypatch.setattr(histogram, "MOST_TILES_UNASKED", 16)
    pixels = (np.indices((2048, 2048)).sum(axis=0) % 2 * 200).astype(np.uint8)
    glance, spread = counted(pixels)
    assert (glance.share, spread.share, counted(pixels, True)[-1].share) == (9 / 64, 1 / 4, 1)
    assert np.flatnonzero(spread.counts[0]).tolist() == [0, 200]
