"""The files that the random walk finds on its way."""

from importlib.util import find_spec
from types import SimpleNamespace

import numpy as np
import tifffile
from PIL import Image, ImageCms
from scipy import ndimage

from tests.lab_reports import made_up_report, write_report
from tests.support import nodata_tag, noise, write_exr
from tests.tiles.format_files import FORMAT_NAMES, write_format

HOME = noise(300, 400)
KERNELS = {
    "smooth.py": """
from scipy import ndimage
import tileloupe

@tileloupe.step(reach="radius", sliders={"radius": (2, 1, 8)}, block=256)
def smooth(block, radius):
    return ndimage.uniform_filter(block, (2 * radius + 1, 2 * radius + 1, 1), mode="nearest")
""",
    "islands.py": """
from scipy import ndimage
import tileloupe

@tileloupe.step(reach=32, labels=True)
def islands(block):
    return ndimage.label(block[..., 0] > block.flat[0])[0]
""",
    "edge.glsl": """
// @slider gain = 2 from 0 to 8: How much
// @reach 1
vec4 apply(vec4 v) { return v + gain * max(v - at(-1, 0), 0.0); }
""",
}


def spots(frames):
    """Of 12 bits, and as large as HOME, so that each can be the other's second image."""
    smooth = ndimage.gaussian_filter(noise(frames * 300, 400, 1, "float32")[..., 0] - 0.5, 5)
    return (1500 + 400 * smooth / smooth.std()).clip(0).astype("u2").reshape(frames, 300, 400)


def _tiffs(folder):
    holed = noise(270, 530, 1, "int16")[..., 0]
    holed[100:120] = -1
    floats = noise(300, 400, 3, "float32")
    floats[5:9] = np.nan
    planes = noise(30, 300 * 280, 1, "uint16").reshape(3, 2, 5, 300, 280)
    for name, pixels, options in (
        ("a", HOME, {}),
        ("b", noise(300, 400, seed=1), {}),
        ("c", noise(900, 1300, 4), {"tile": (256, 256)}),
        ("d", planes, {"metadata": {"axes": "TZCYX"}, "ome": True}),
        ("e", holed, {"extratags": [nodata_tag("-1")]}),
        ("f", floats, {"photometric": "rgb"}),
        ("g", noise(1, 3), {"photometric": "rgb"}),
        ("h", spots(5), {"imagej": True, "metadata": {"axes": "ZYX", "unit": "um"}}),
        ("labels", ndimage.label(spots(1)[0] > 1900)[0].astype("u2"), {}),
        *((f"x_t{number}", frame, {}) for number, frame in enumerate(spots(3))),
    ):
        tifffile.imwrite(folder / f"{name}.tif", pixels, **options)


def _coloured(folder):
    """sRGB's profile with its red and blue swapped, and linear light in layers."""
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")
    Image.fromarray(HOME).save(folder / "profiled.tif", icc_profile=swapped)
    if find_spec("OpenImageIO"):
        names = "R", "G", "B", "N.X", "N.Y", "N.Z", "Z"
        planes = dict(zip(names, (spots(7) / 2000).astype("f4"), strict=True))
        primaries = 0.708, 0.292, 0.17, 0.797, 0.131, 0.046, 0.3127, 0.329
        write_exr(folder / "light.exr", planes, chromaticities=("float[8]", primaries))


def write_files(root):
    images, instruments, output = folders = [root / name for name in ("images", "scans", "out")]
    for folder in folders:
        folder.mkdir()
    _tiffs(images)
    _coloured(images)
    for name, text in KERNELS.items():
        (root / name).write_text(text)
    stack = spots(3)
    return SimpleNamespace(
        images=sorted(images.iterdir()),
        coloured=sorted({*images.glob("*.exr"), images / "profiled.tif"}),
        instruments=[write_format(instruments, name, stack) for name in FORMAT_NAMES],
        kernels=[root / name for name in KERNELS],
        report=write_report(root / "report.json", made_up_report()),
        named=lambda name: images / f"{name}.tif",
        output=output,
    )
