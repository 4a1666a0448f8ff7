"""The presets that count nothing, on a scene whose clean form is known."""

import numpy as np
import pytest
import tifffile
from scipy import ndimage

from tileloupe.cli import main


@pytest.mark.parametrize(
    ("dtype", "channels", "white"), [("uint16", 1, 235), ("uint8", 3, 255), ("float32", 1, 0.02)]
)
@pytest.mark.parametrize(("preset", "share_left"), [("denoise", 0.4), ("sharpen", 0.75)])
def test_a_preset_brings_a_spoiled_image_nearer_to_the_clean_one(
    tmp_path, preset, share_left, dtype, channels, white
):
    random, sigmas = np.random.default_rng(0), np.array([1, 1, 0])
    blobs = ndimage.gaussian_filter(random.normal(size=(96, 96, channels)), 6 * sigmas) > 0
    clean = ndimage.gaussian_filter(0.25 + 0.5 * blobs, sigmas)
    if preset == "denoise":
        spoiled = clean + random.normal(0, 0.06, clean.shape)
        spoiled[::17, ::13] = 1
    else:
        spoiled = ndimage.gaussian_filter(clean, 1.3 * sigmas)
    samples = spoiled.clip(0, 1).squeeze() * white
    tifffile.imwrite(tmp_path / "in.tif", (samples if white < 1 else samples.round()).astype(dtype))
    files = [str(tmp_path / "in.tif"), "-o", str(tmp_path / "out.tif")]
    assert not main(["run", *files, "--recipe", preset, "--backend", "cpu"])
    made = tifffile.imread(tmp_path / "out.tif")
    assert made.dtype == dtype
    assert np.std(made / white - clean.squeeze()) < share_left * np.std(spoiled - clean)
    assert made.mean() == pytest.approx(clean.mean() * white, rel=0.01)
