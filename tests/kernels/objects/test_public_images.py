"""Public images whose objects other programs or people have counted."""

import csv

import numpy as np
import pytest
import tifffile

import tileloupe
from tests.tiles.test_readers import SHARED

BLOBS = SHARED.parent / "objects" / "blobs.tif"
pytestmark = pytest.mark.skipif(not BLOBS.exists(), reason="the public images are not at hand")


def test_imagejs_blobs_have_imagejs_measurements(objects):
    with BLOBS.with_name("blobs_imagej.csv").open() as file:
        theirs = list(csv.DictReader(file))
    image = tifffile.imread(BLOBS)
    table = objects(image, "threshold:level=125").table
    # ImageJ puts the first pixel's centre at 0.5.
    for ours, name in ((table["area"], "Area"), (table["x"] + 0.5, "X"), (table["y"] + 0.5, "Y")):
        np.testing.assert_allclose(ours, [float(row[name]) for row in theirs], atol=1e-3)
    inner = objects(image, "threshold:level=125", exclude_edges=True)
    assert (inner.count, inner.summary["area"]) == (46, 17_686)
    assert abs(objects(image, "threshold:level=125", split=1).count - 68) <= 1


def test_the_preset_finds_about_the_125_labelled_nuclei():
    assert abs(tileloupe.objects(SHARED / "nuclei_16bit.tif", "count-nuclei").count - 125) <= 5
