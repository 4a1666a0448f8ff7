"""The thresholds and the presets, against scikit-image and against what was drawn."""

import numpy as np
import pytest
from scipy import ndimage
from skimage import filters, measure

import tileloupe
from tests.kernels.objects.expected import blobs, discs


def level_of(image, name):
    return float(tileloupe.freeze(image, name, "cpu")[0].partition("=")[2].partition(",")[0])


@pytest.mark.parametrize("name", ["otsu", "li", "triangle"])
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
@pytest.mark.parametrize("is_dark", [False, True])
def test_levels_are_those_of_scikit_image(name, dtype, is_dark):
    scale = {"uint8": 1, "uint16": 9, "float32": 0.01}[dtype]
    image = np.random.default_rng(0).normal(60 + 90 * blobs(0, 90, 120), 10)
    image = ((255 - image if is_dark else image) * scale).astype(dtype)
    expected = getattr(filters, f"threshold_{name}")(image)
    assert level_of(image, name) == pytest.approx(expected, rel=1e-3)


def test_a_local_threshold_is_that_of_scikit_image(any_backend):
    image = np.random.default_rng(0).random((70, 90), np.float32)
    level = filters.threshold_local(image, 3, "gaussian", -0.1, "nearest", param=4)
    found = tileloupe.process(image, "local-threshold:sigma=4,offset=0.1", any_backend)
    is_clear = abs(image - level) > 1e-5
    np.testing.assert_array_equal(found[is_clear], (image > level)[is_clear])


def test_the_noise_threshold_lies_that_many_deviations_from_the_middle():
    image = np.random.default_rng(0).normal(1000, 20, (300, 300)).astype(np.uint16)
    image[:2] = 60000
    frozen = tileloupe.freeze(image, "noise-threshold:deviations=3", "cpu")[0]
    values = dict(each.split("=") for each in frozen.partition(":")[2].split(","))
    assert [float(values["low"]), float(values["high"])] == pytest.approx([940, 1060], abs=3)


def test_count_nuclei_under_uneven_light_with_bright_dim_and_touching_ones():
    random, image = np.random.default_rng(0), np.zeros((200, 300))
    places = [(x, y, 11) for x in range(30, 290, 60) for y in range(30, 190, 45)]
    places += [(x + 19, y, 11) for x, y, _ in places[::3]]
    for place in places:
        image = np.maximum(image, discs(image.shape, place) * random.uniform(500, 1200))
    image = random.normal(ndimage.gaussian_filter(image, 1) + np.linspace(300, 1000, 300), 30)
    table = tileloupe.objects(image.astype(np.uint16), "count-nuclei").table
    assert len(table["x"]) == len(places)
    for x, y, radius in places:
        nearest = np.argmin(np.hypot(table["x"] - x, table["y"] - y))
        assert np.hypot(table["x"][nearest] - x, table["y"][nearest] - y) < 1.5
        assert table["area"][nearest] == pytest.approx(np.pi * radius**2, rel=0.2)


def test_stained_area_takes_the_dab_and_leaves_the_haematoxylin():
    brown, blue = discs((120, 160), (50, 60, 30)), discs((120, 160), (120, 60, 25))
    density = brown[..., None] * np.array([0.268, 0.570, 0.776]) * 0.6
    density += blue[..., None] * np.array([0.650, 0.704, 0.286])
    found = tileloupe.objects((255 * 10**-density).astype(np.uint8), "stained-area")
    assert found.count == 1
    assert found.summary["area_fraction"] == pytest.approx(brown.mean(), rel=0.06)


@pytest.mark.parametrize("dtype", ["uint16", "float32"])
def test_find_defects_finds_bright_and_dark_pores_and_neither_noise_nor_a_step(dtype):
    places = [(40, 50, 3), (100, 150, 2), (230, 60, 4), (260, 140, 3)]
    image = np.random.default_rng(0).normal(np.linspace(9000, 9500, 300), 40, (200, 300))
    image[:, 170:] += 6000
    image += 400 * (discs(image.shape, *places[:2]) * 1.0 - discs(image.shape, *places[2:]))
    found = tileloupe.objects(image.astype(dtype), "find-defects")
    expected = [
        part.centroid[1] for part in measure.regionprops(measure.label(discs(image.shape, *places)))
    ]
    assert sorted(found.table["x"]) == pytest.approx(sorted(expected), abs=1)


@pytest.mark.parametrize(
    ("count", "height", "dirt"), [(0, 0, 0), (1, 1000, 0), (9, 100, 0), (9, 300, 60000)]
)
def test_count_nuclei_serves_empty_sparse_and_dirty_fields(count, height, dirt):
    places = [(80 + 150 * (n % 3), 80 + 150 * (n // 3), 12) for n in range(count)]
    nuclei = discs((512, 512), *places) * float(height) if count else np.zeros((512, 512))
    image = np.random.default_rng(0).poisson(500 + ndimage.gaussian_filter(nuclei, 1))
    image[480:486, 480:486] += dirt
    areas = tileloupe.objects(image.astype(np.uint16), "count-nuclei").table["area"]
    assert len(areas) == count + bool(dirt)
    assert areas[:count] == pytest.approx([np.pi * 12**2] * count, rel=0.35)
