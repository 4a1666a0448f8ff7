"""Label images and outlines, read back by other programs."""

import json

import numpy as np
import pytest
import shapely
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from skimage import measure

import tileloupe
from tests.kernels.objects.expected import blobs, random_mask
from tileloupe.cli import main
from tileloupe.kernels.objects import outlines


def features_of(folder, image, *flags, **saved):
    tifffile.imwrite(folder / "in.tif", image, **saved)
    words = folder / "in.tif", "-o", folder / "t.csv", "--outlines", folder / "o.geojson", *flags
    assert main(["objects", "--overwrite", "--backend=cpu", *map(str, words)]) == 0
    return json.loads((folder / "o.geojson").read_text())["features"]


@settings(max_examples=10)
@given(seed=st.integers(0, 99), share=st.floats(0.3, 0.8), connectivity=st.sampled_from([4, 8]))
def test_outlines_are_valid_polygons_around_exactly_their_pixels(
    tmp_path, small_blocks, monkeypatch, seed, share, connectivity
):
    monkeypatch.setattr(outlines, "_PIXELS_AT_ONCE", 1)
    mask = random_mask(seed, 80, 45, share)
    labels = measure.label(mask, connectivity=connectivity // 4)
    features = features_of(tmp_path, mask.astype("u1"), "--connectivity", connectivity)
    (rows, columns), painted = np.indices(mask.shape) + 0.5, np.zeros_like(labels)
    assert len(features) == labels.max()
    for feature in features:
        outline = shapely.geometry.shape(feature["geometry"])
        assert outline.is_valid, shapely.is_valid_reason(outline)
        label = feature["properties"]["measurements"]["label"]
        painted[shapely.contains_xy(outline, columns, rows)] += label
        assert outline.area == (labels == label).sum()
    np.testing.assert_array_equal(painted, labels)


def test_outlines_lie_on_the_files_own_pixels_and_planes(tmp_path):
    stack = np.zeros((2, 3, 64, 80), np.uint8)
    stack[1, 2, 16:24, 32:48] = 255
    chain = "-f", "crop:8,8,64,48", "-f", "bin:4"
    (feature,) = features_of(tmp_path, stack, *chain, imagej=True, metadata={"axes": "TZYX"})
    assert shapely.geometry.shape(feature["geometry"]).equals(shapely.box(32, 16, 48, 24))
    assert feature["geometry"]["plane"] == {"c": -1, "z": 2, "t": 1}
    assert feature["properties"]["objectType"] == "detection"


def test_a_files_labels_are_lazy_and_their_pyramid_invents_nothing(tmp_path):
    labels = measure.label(mask := blobs(0, 1100, 1300))
    tifffile.imwrite(
        tmp_path / "in.tif",
        mask.astype("u1"),
        imagej=True,
        resolution=(2, 2),
        metadata={"unit": "um"},
    )
    lazy = tileloupe.objects(tmp_path / "in.tif", (), "cpu").labels
    assert (lazy.shape, lazy.dtype) == (labels.shape, np.int32)
    for key in (
        ...,
        np.s_[1000:, 5:1200:7],
        np.s_[::-3, ::-1],
        7,
        (-1, 4),
        np.s_[..., 3],
        np.s_[5:5],
    ):
        np.testing.assert_array_equal(lazy[key], labels[key])
    lazy.save(tmp_path / "labels.tif")
    with tifffile.TiffFile(tmp_path / "labels.tif") as file:
        levels = [level.asarray() for level in file.series[0].levels]
    assert len(levels) > 2
    for level, found in enumerate(levels):
        np.testing.assert_array_equal(found, labels[:: 2**level, :: 2**level])
    assert tileloupe.open(tmp_path / "labels.tif").pixel_size == (0.5, 0.5, "µm")
    lazy.save(tmp_path / "labels.png")
    np.testing.assert_array_equal(Image.open(tmp_path / "labels.png"), labels)


def test_a_format_that_would_change_labels_is_refused(tmp_path):
    mask = np.zeros((520, 520), np.uint8)
    mask[::2, ::2] = 1
    np.save(tmp_path / "in.npy", mask)
    lazy = tileloupe.objects(tmp_path / "in.npy", (), "cpu").labels
    for name, reason in (("out.png", "go up to 67600"), ("out.jpg", "cannot hold labels")):
        with pytest.raises(tileloupe.TileloupeError, match=reason):
            lazy.save(tmp_path / name)
        assert not (tmp_path / name).exists()
