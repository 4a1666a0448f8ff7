"""Helpers that tests in several folders share."""

import ctypes
import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import tifffile

from tileloupe.kernels.chain.image_info import Excerpt
from tileloupe.kernels.chain.syntax import parse_chain
from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.evaluate.measurements import Measurements
from tileloupe.kernels.filters import FILTERS
from tileloupe.kernels.gl.formats import BY_NAME
from tileloupe.kernels.gl.texture import Renderbuffer, Texture
from tileloupe.kernels.reference import ReferenceEvaluator, apply_chain
from tileloupe.tiles.background import wait_for
from tileloupe.tiles.pixels import quantize, to_rgba
from tileloupe.tiles.source import bounds_of

ROOT = Path(__file__).parents[1]
RELEASED = ROOT / "tests" / "released"
SOURCE_FOLDERS = {ROOT / name for name in ("gui", "interop", "kernels", "tileloupe", "tiles")}
SAME_SIZE_FILTERS = [name for name, declared in FILTERS.items() if not declared.is_boundary]


def noise(height, width, channels=3, dtype="uint8", seed=0):
    random, dtype = np.random.default_rng(seed), np.dtype(dtype)
    shape = height, width, channels
    if dtype.kind == "f":
        return random.random(shape).astype(dtype)
    return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def run_frame(engine, strategy, job):
    wait_for(strategy.compiling(job, tuned=True))
    strategy.prepare(job)
    return engine.timer.run(strategy, job)


def gl_image(format_name, size, is_renderbuffer=False, samples=0):
    storage = BY_NAME[f"GL_{format_name}"]
    return Renderbuffer(*size, storage, samples) if is_renderbuffer else Texture(*size, storage)


def measured_chain(source, filters):
    return Measurements(source).measured(parse_chain(filters), ReferenceEvaluator())


def filtered(engine, strategy, source, *filters):
    """The RGBA tiles that a strategy makes of a whole image."""
    job = Job.whole(source, measured_chain(source, filters))
    run_frame(engine, strategy, job)
    return strategy.results.read(job.view)


def untiled(source, *filters):
    """The reference's result on the image in one piece."""
    size, channels = (source.width, source.height), tuple(range(source.format.channels))
    image = Excerpt(source.format, *size, region=bounds_of(source), channels=channels)
    values = apply_chain(source.read(*image.region), image, measured_chain(source, filters))
    return quantize(values, source.format)


def reference(source, *filters):
    return to_rgba(untiled(source, *filters), source.format)


def assert_agrees(found, expected, dtype=None):
    """Within 1 level; for floats and wide integers, 1e-4 of the largest magnitude or one step."""
    dtype = np.dtype(dtype or expected.dtype)
    assert found.shape == expected.shape
    present = np.isfinite(expected)
    np.testing.assert_array_equal(np.isfinite(found), present)
    found, expected = found[present].astype(float), expected[present].astype(float)
    largest = np.abs(expected).max(initial=0)
    if dtype.kind == "f":
        tolerance = largest * max(1e-4, float(np.finfo(dtype).eps))
    else:
        tolerance = 1 if dtype.itemsize < 4 else max(1, 1e-4 * largest)
    assert np.abs(found - expected).max(initial=0) <= tolerance


def python_calls(work):
    """How often this thread enters a function of ours during `work`."""
    files = Counter()

    def note(frame, event, _argument):
        files[frame.f_code.co_filename] += event == "call"

    sys.setprofile(note)
    try:
        work()
    finally:
        sys.setprofile(None)
    return sum(n for name, n in files.items() if SOURCE_FOLDERS & set(Path(name).resolve().parents))


def run_python(*arguments, cwd=ROOT, **environment):
    """Run a fresh interpreter on this checkout. A variable given as None is unset."""
    path = os.pathsep.join(filter(None, (str(ROOT), os.environ.get("PYTHONPATH"))))
    variables = os.environ | {"PYTHONPATH": path} | environment
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        env={name: value for name, value in variables.items() if value is not None},
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=180,
    )


def whole(image, level=0, frame=0):
    return image.read(0, 0, *image.level_sizes[level], level, frame)


def spoil_tile(path, index, page=0):
    with tifffile.TiffFile(path) as file:
        offset = file.pages[page].dataoffsets[index]
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(b"not deflate")


def write_ome_set(folder, planes):
    """A file for each channel plane. Returns their paths."""
    paths = [folder / f"c{number}.ome.tif" for number in range(len(planes))]
    links = "".join(
        f'<TiffData FirstC="{n}" IFD="0" PlaneCount="1"><UUID FileName="{path.name}">urn:uuid:{n}'
        f"</UUID></TiffData>"
        for n, path in enumerate(paths)
    )
    channels = "".join(
        f'<Channel ID="Channel:0:{n}" SamplesPerPixel="1"/>' for n in range(len(paths))
    )
    count, height, width = planes.shape
    for number, (path, plane) in enumerate(zip(paths, planes, strict=True)):
        description = (
            f'<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" '
            f'UUID="urn:uuid:{number}"><Image ID="Image:0"><Pixels ID="Pixels:0" Type="uint8" '
            f'DimensionOrder="XYCZT" SizeX="{width}" SizeY="{height}" SizeC="{count}" SizeZ="1" '
            f'SizeT="1">{channels}{links}</Pixels></Image></OME>'
        )
        tifffile.imwrite(path, plane, description=description, metadata=None)
    return paths


GEO_TAGS = [
    (33550, 12, 3, (30.0, 20.0, 0.0)),
    (33922, 12, 6, (0.0, 0.0, 0.0, 5000.0, 9000.0, 0.0)),
    (34735, 3, 12, (1, 1, 0, 2, 1024, 0, 1, 1, 3072, 0, 1, 32633)),
]


def nodata_tag(text):
    return 42113, 2, 0, text


def write_exr(path, channels, **attributes):
    """With OpenImageIO, from planes of half or float by name."""
    import OpenImageIO as oiio

    planes = list(channels.values())
    spec = oiio.ImageSpec(*planes[0].shape[::-1], len(planes), "float")
    spec.channelnames, spec.alpha_channel = list(channels), -1
    spec.channelformats = [oiio.TypeDesc("half" if p.dtype == "f2" else "float") for p in planes]
    for name, value in attributes.items():
        if name in ("x", "y", "full_width", "full_height"):
            setattr(spec, name, value)
        else:
            spec.attribute(name, *(value if isinstance(value, tuple) else (value,)))
    output = oiio.ImageOutput.create("openexr")
    assert output.open(str(path), spec)
    assert output.write_image(np.dstack(planes).astype("f4"))
    assert output.close()
    return path


def read_exr(path):
    """OpenImageIO's header, and each channel in its own type."""
    import OpenImageIO as oiio

    file = oiio.ImageInput.open(str(path))
    spec = file.spec(0, 0)
    planes = {
        name: file.read_image(0, 0, n, n + 1, spec.channelformat(n))[..., 0]
        for n, name in enumerate(spec.channelnames)
    }
    file.close()
    return spec, planes


def flame(side=48):
    """Opaque blue, then orange light at alpha 0, then nothing."""
    pixels = np.zeros((side, side, 4), "f4")
    pixels[:, : side // 3] = 0, 0, 0.5, 1
    pixels[:, side // 3 : 2 * side // 3] = 1, 0.4, 0, 0
    return dict(zip("RGBA", np.moveaxis(pixels, 2, 0), strict=True))


def srgb(light):
    """IEC 61966-2-1."""
    light = np.clip(light, 0, 1)
    return np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


OTHER_GPU_CURE = "high performance" if sys.platform == "win32" else "__NV_PRIME_RENDER_OFFLOAD=1"


def posix_only(reason):
    return pytest.mark.skipif(sys.platform == "win32", reason=f"POSIX only: {reason}")


def wine_lacks(what):
    is_wine = sys.platform == "win32" and hasattr(ctypes.windll.ntdll, "wine_get_version")
    return pytest.mark.skipif(is_wine, reason=f"Wine 8 lacks {what}")


NEEDS_SYMBOLIC_LINKS = posix_only("an ordinary user of Windows may not make symbolic links")
LATIN_1_NAME = pytest.param("caf\udce9.png", marks=posix_only("a name on Windows is not bytes"))


def allowed_name(name):
    """Without the signs that this system forbids in a file's name."""
    return re.sub(r'[<>:"|?*]', "", name) if sys.platform == "win32" else name


def link(name, target):
    """A second name for a file: a symbolic link, or a hard one on Windows."""
    (Path(name).hardlink_to if sys.platform == "win32" else Path(name).symlink_to)(target)
