"""Public instrument files, and holding what we read of one against its published values."""

import json
import tarfile

import numpy as np
import pytest

import tileloupe
from tests.support import ROOT

FOLDER = ROOT.parent / "shared" / "instruments"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())["files"] if FOLDER.is_dir() else {}
needs_public_files = pytest.mark.skipif(not EXPECTED, reason="the public files are not at hand")


def names_in(*kinds):
    return [name for name in EXPECTED if name.partition("/")[0] in kinds]


def path_of(name, folder):
    """An archive is unpacked into the folder."""
    if not name.endswith(".tar"):
        return FOLDER / name
    with tarfile.open(FOLDER / name) as archive:
        archive.extractall(folder, filter="data")
        return folder / archive.getnames()[0].partition("/")[0] / EXPECTED[name].get("open", "")


def all_frames(image):
    size = image.width, image.height
    return np.stack([image.read(0, 0, *size, frame=frame) for frame in range(image.frames)])


def assert_as_published(name, folder, is_bottom_up=False, tolerance=0):
    """`tolerance` is in the image's units, for the means of a lossy file. Returns the frames."""
    stated = EXPECTED[name]
    values = stated.get("rescaled") or stated.get("developed") or stated
    with tileloupe.open(path_of(name, folder)) as image:
        frames = all_frames(image)
    shape = stated | values
    assert frames.shape == tuple(
        shape[key] for key in ("planes", "height", "width", "samples_per_pixel")
    )
    first, (height, width) = frames[0].astype(float), frames.shape[1:3]
    quarters = values["bottom_up"] if is_bottom_up else values
    pairs = [
        (frames, values["mean"]),
        (first[: height // 2, : width // 2], quarters["top_left_mean"]),
        (first[height // 2 :, width // 2 :], quarters["bottom_right_mean"]),
        *zip(np.moveaxis(first, 2, 0), values.get("first_plane_sample_means", ()), strict=False),
    ]
    for samples, mean in pairs:
        assert np.nanmean(samples, dtype=float) == pytest.approx(mean, 1e-6, tolerance + 1e-9)
    if "min" in values:
        ends = np.nanmin(frames), np.nanmax(frames)
        assert ends == pytest.approx((values["min"], values["max"]), 1e-6)
    return frames
