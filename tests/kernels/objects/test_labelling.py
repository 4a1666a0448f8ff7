"""Labels and measurements, against scikit-image."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from skimage import measure, morphology, segmentation

import tileloupe
from tests.kernels.objects.expected import assert_measured_as, blobs, discs, random_mask
from tests.support import noise
from tileloupe.kernels.objects import remake, request

pytestmark = pytest.mark.usefixtures("small_blocks")
# Where one object begins to span the image, by connectivity.
PERCOLATION = {8: 0.407, 4: 0.593}


def labelled(mask, connectivity=8):
    return measure.label(mask, connectivity=connectivity // 4)


def values_on(mask, dtype="uint16"):
    """Above black where the mask is, and different everywhere."""
    return (np.random.default_rng(0).integers(1, 127, mask.shape) * mask).astype(dtype)


@settings(max_examples=12)
@given(
    seed=st.integers(0, 999),
    size=st.tuples(st.integers(1, 80), st.integers(1, 100)),
    connectivity=st.sampled_from([4, 8]),
    shift=st.floats(-0.05, 0.05),
    dtype=st.sampled_from(["uint8", "uint16", "int32", "float32"]),
)
def test_masks_near_percolation(objects, seed, size, connectivity, shift, dtype):
    mask = random_mask(seed, *size, PERCOLATION[connectivity] + shift)
    found = objects(image := values_on(mask, dtype), connectivity=connectivity)
    assert_measured_as(found, labelled(mask, connectivity), image)


@pytest.mark.parametrize("connectivity", [4, 8])
def test_options_apply_in_order_holes_then_areas_then_edges(objects, connectivity):
    mask = random_mask(3, 90, 131, 0.33)
    options = {"fill_holes": True, "min_area": 4, "max_area": 60, "exclude_edges": True}
    found = objects(image := values_on(mask), connectivity=connectivity, **options)
    labels = segmentation.clear_border(labelled(ndimage.binary_fill_holes(mask), connectivity))
    areas = np.bincount(labels.ravel())[labels]
    labels = segmentation.relabel_sequential(labels * ((areas >= 4) & (areas <= 60)))[0]
    assert labels.max() > 20
    assert_measured_as(found, labels, image)


def test_a_spiral_through_every_block_is_one_object_and_its_gap_no_hole(objects):
    mask, (y, x), step, length = np.zeros((131, 131), bool), (0, 0), (0, 1), 130
    for turn in range(131):
        for _ in range(length):
            mask[y, x], y, x = True, y + step[0], x + step[1]
        step, length = (step[1], -step[0]), length - 2 * (turn > 0 and turn % 2 == 0)
    assert labelled(mask).max() == 1
    assert_measured_as(
        objects(mask, fill_holes=True), labelled(ndimage.binary_fill_holes(mask)), mask
    )


def test_intensities_are_those_before_the_filters_and_after_the_geometry(objects):
    image = noise(150, 170, 1, "uint16")[..., 0]
    chain = ["gaussian:sigma=2", "crop:10,20,120,100", "threshold:level=33000", "flip:vertical"]
    mask = tileloupe.process(image, chain, "cpu") > 0
    found = objects(image, chain)
    # A sample that lies on the level may fall either way.
    assert ((found.labels > 0) != mask).sum() < 3
    assert_measured_as(found, labelled(found.labels > 0), image[20:120, 10:130][::-1])


@pytest.mark.parametrize("fill", [False, True])
def test_a_full_and_an_empty_image(objects, fill):
    full = np.ones((70, 65), np.uint8)
    assert_measured_as(objects(full, fill_holes=fill), full, full)
    none = objects(0 * full, fill_holes=fill, split=1 if fill else 0)
    assert (none.count, none.summary["area_fraction"], none.labels.any()) == (0, 0, False)
    assert set(objects(full).table) <= set(none.table)
    assert not any(map(len, none.table.values()))


def test_missing_samples_are_no_objects_and_not_searched_or_measured(objects):
    image = np.zeros((40, 50), np.float32)
    image[5:10, 5:10], image[7, 7], image[30:, :] = 2, np.nan, np.inf
    assert objects(image).table["area"].tolist() == [24]
    found = objects(image, fill_holes=True)
    assert [found.table[name][0] for name in ("area", "mean", "sum")] == [25, 2, 48]
    assert found.summary["searched_area"] == 30 * 50


def test_physical_units_follow_the_pixel_size_through_a_bin(objects):
    mask = blobs(1, 60, 80)
    found = objects(mask.repeat(2, 0).repeat(2, 1), "bin:2", pixel_size=(0.25, 1, "um"))
    names = "area", "centroid", "axis_major_length", "axis_minor_length"
    theirs = measure.regionprops_table(labelled(mask), properties=names, spacing=(2, 0.5))
    ours = "area_um2", "y_um", "x_um", "axis_major_length_um", "axis_minor_length_um"
    for name, expected in zip(ours, theirs.values(), strict=True):
        np.testing.assert_allclose(found.table[name], expected, atol=1e-6)
    assert np.isnan(found.table["perimeter_um"]).all()
    assert found.summary["density_per_um2"] == pytest.approx(labelled(mask).max() / (120 * 40))
    assert found.summary["area_fraction"] == pytest.approx(mask.mean())


def test_several_channels_ask_which_and_each_is_measured(objects):
    image, mask = noise(50, 60, 3), blobs(2, 50, 60)
    image[..., 1] = values_on(mask)
    with pytest.raises(tileloupe.TileloupeError, match=r"3 channels.*1 \(green\)"):
        objects(image)
    found = objects(image, channel="green")
    theirs = measure.regionprops_table(labelled(mask), image, ["intensity_max"])
    for at, name in enumerate(["red", "green", "blue"]):
        np.testing.assert_array_equal(found.table[f"max_{name}"], theirs[f"intensity_max-{at}"])


def test_every_frame_of_a_stack(objects):
    stack = np.array([[blobs(2 * t + z, 40, 45) for z in range(2)] for t in range(3)])
    found = objects(stack, axes="TZYX")
    labels = np.array([labelled(mask) for mask in stack.reshape(6, 40, 45)])
    np.testing.assert_array_equal(found.labels, labels.reshape(stack.shape))
    assert np.bincount(found.table["frame"]).tolist() == labels.max((1, 2)).tolist()
    np.testing.assert_array_equal(objects(stack, axes="TZYX", frame=3).labels, labels[3])
    projected = objects(stack, "project:Z,max", axes="TZYX")
    np.testing.assert_array_equal(projected.labels[2], labelled(stack[2].any(0)))


def test_a_label_image_keeps_its_labels_even_beyond_float32(objects):
    labels = segmentation.expand_labels(labelled(random_mask(0, 70, 90, 0.01)), 6)
    image = noise(70, 90, 1, "uint16")[..., 0]
    assert_measured_as(objects(image, from_labels=labels), labels, image)
    wide = np.where(labels, labels + 2**30, 0).astype(np.uint32)
    found = objects(image, from_labels=wide)
    np.testing.assert_array_equal(found.labels, wide)
    with pytest.raises(tileloupe.TileloupeError, match="must be of one size"):
        objects(image, from_labels=labels[1:])


def test_a_labels_holes_are_filled_only_where_it_alone_surrounds_them():
    labels = np.zeros((40, 70), np.int32)
    labels[5:30, 20:45], labels[5:30, 45:60] = 7, 3
    expected = labels.copy()
    labels[10:20, 28:36] = labels[10:20, 43:47] = expected[10:20, 43:47] = 0
    found = tileloupe.objects(labels, from_labels=labels, fill_holes=True)
    np.testing.assert_array_equal(found.labels, expected)


def test_of_a_steps_labels_each_block_keeps_those_whose_centroid_it_holds(objects):
    @tileloupe.step(reach=16, block=32, labels=True)
    def segment(block):
        return measure.label(block[..., 0])

    seeds = labelled(random_mask(5, 100, 140, 0.01))
    image = segmentation.expand_labels(seeds, 5).astype(np.uint16)
    assert_measured_as(objects(image, segment), measure.label(image), image)
    with pytest.raises(tileloupe.TileloupeError, match="labels"):
        objects(image, [segment, "bin:2"])


def test_touching_discs_are_split_at_their_neck(objects):
    mask = discs((70, 110), (30, 33, 14), (54, 33, 14), (90, 40, 9))
    assert objects(mask).count == 2
    found = objects(mask, split=1)
    assert found.table["x"] == pytest.approx([30, 54, 90], abs=1)
    assert found.table["area"].sum() == mask.sum()
    # The neck is 7.2 from the outline, and the centres 14.
    assert (objects(mask, split=6).count, objects(mask, split=8).count) == (3, 2)


@pytest.mark.parametrize("height", [0.5, 1.5])
def test_there_is_a_part_for_each_maximum_of_that_height_wherever_blocks_end(monkeypatch, height):
    mask = np.pad(blobs(4, 120, 150, 3), 1)
    found = tileloupe.objects(mask, (), "cpu", split=height)
    distance = ndimage.distance_transform_edt(mask)
    lowered = morphology.reconstruction(distance - height + 1e-6, distance)
    count = 0
    for part in measure.regionprops(labelled(mask), lowered):
        inside = np.pad(np.where(part.image, part.image_intensity, -9), 1, constant_values=-9)
        count += labelled(morphology.local_maxima(inside)).max()
    assert found.count == count > labelled(mask).max()
    monkeypatch.setattr(request, "BLOCK_SIDE", 1024)
    np.testing.assert_array_equal(
        found.labels, tileloupe.objects(mask, (), "cpu", split=height).labels
    )


def test_an_object_too_large_to_split_is_flagged(monkeypatch):
    monkeypatch.setattr(remake, "LONGEST_SIDE", 40)
    mask = discs((90, 110), (30, 23, 14), (54, 23, 14), (30, 70, 8), (44, 70, 8))
    with pytest.warns(UserWarning, match="1 of the objects, marked too_large"):
        found = tileloupe.objects(mask, split=1)
    assert found.table["too_large"].tolist() == [True, False, False]


def test_too_many_objects_are_refused_with_a_cure_that_works(objects, monkeypatch):
    monkeypatch.setattr(request, "MOST_OBJECTS", 50)
    mask = random_mask(0, 100, 100, 0.1)
    with pytest.raises(tileloupe.TileloupeError, match=r"more than 50 objects.*least area"):
        objects(mask)
    assert objects(mask, min_area=5).count == (np.bincount(labelled(mask).ravel())[1:] >= 5).sum()


def test_limits_on_any_column():
    mask = blobs(6, 90, 90)
    circularities = np.array(
        [
            4 * np.pi * p.area / (p.perimeter or np.nan) ** 2
            for p in measure.regionprops(labelled(mask))
        ]
    )
    found = tileloupe.objects(mask, limits={"circularity": (0.7, None)})
    np.testing.assert_allclose(found.table["circularity"], circularities[circularities >= 0.7])
    with pytest.raises(tileloupe.TileloupeError, match="no column 'roundness'"):
        tileloupe.objects(mask, limits={"roundness": (0, 1)})
