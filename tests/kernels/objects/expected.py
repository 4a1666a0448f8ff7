"""What scikit-image finds, and masks to try it on."""

import numpy as np
from scipy import ndimage
from skimage.measure import regionprops_table

_THEIR_NAMES = {"x": "centroid-1", "y": "centroid-0", "top": "bbox-0", "left": "bbox-1"}
_THEIR_NAMES |= {"bottom": "bbox-2", "right": "bbox-3"}
_THEIR_NAMES |= {name: f"intensity_{name}" for name in ("mean", "min", "max")}
_PROPERTIES = "label", "area", "perimeter", "axis_major_length", "axis_minor_length"


def random_mask(seed, height, width, share):
    return np.random.default_rng(seed).random((height, width)) < share


def blobs(seed, height, width, sigma=2.5):
    return (
        ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(height, width)), sigma)
        > 0.04
    )


def discs(shape, *places):
    rows, columns = np.indices(shape)
    return np.any([np.hypot(columns - x, rows - y) <= radius for x, y, radius in places], axis=0)


def assert_measured_as(found, labels, image):
    np.testing.assert_array_equal(found.labels, labels)
    assert found.count == len(found.table["label"]) == len(np.unique(labels[labels > 0]))
    if not found.count:
        return
    names = *_PROPERTIES, "centroid", "bbox", "orientation"
    theirs = regionprops_table(
        labels, image.astype(float), (*names, "intensity_mean", "intensity_min", "intensity_max")
    )
    for name in (*_PROPERTIES, *_THEIR_NAMES):
        expected = theirs[_THEIR_NAMES.get(name, name)]
        np.testing.assert_allclose(found.table[name], expected, 1e-9, 1e-6, err_msg=name)
    sums = theirs["intensity_mean"] * theirs["area"]
    np.testing.assert_allclose(found.table["sum"], sums, 1e-9, 1e-9)
    # An axis has no direction, and that of a round object is a matter of rounding.
    is_long = theirs["axis_major_length"] > theirs["axis_minor_length"] + 1e-3
    turned = np.sin(found.table["orientation"] - theirs["orientation"])
    np.testing.assert_allclose(turned[is_long], 0, atol=1e-6)
