"""NIfTI files, as nibabel writes them and as they are published."""

import gzip
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tileloupe
from tests.tiles import instruments
from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.image import ImageFile
from tileloupe.tiles.readers import inflated, nifti
from tileloupe.tiles.readers.raw import FileBytes

nibabel = pytest.importorskip("nibabel")


def volume(*shape, dtype=np.int16):
    return np.random.default_rng(0).integers(0, 100, shape).astype(dtype)


def saved(path, voxels, kind=None, order="<", **fields):
    kind = kind or nibabel.Nifti1Image
    image = kind(voxels, None, kind.header_class(endianness=order), dtype=voxels.dtype)
    for name, value in fields.items():
        image.header[name] = value
    image.to_filename(path)
    return path


def frames_of(path):
    with tileloupe.open(path) as image:
        return instruments.all_frames(image)


def as_frames(voxels):
    return voxels.T.reshape(-1, voxels.shape[1], voxels.shape[0], 1)


@instruments.needs_public_files
@pytest.mark.parametrize("name", instruments.names_in("nifti"))
def test_public_files(name, tmp_path):
    instruments.assert_as_published(name, tmp_path)
    found, size = ImageFile(instruments.FOLDER / name).series(0).metadata, "pixel_size"
    stated = instruments.EXPECTED[name][size]
    assert (found.pixel_size, found.z_step) == (
        (stated["x"], stated["y"], "mm"),
        (stated["z"], "mm"),
    )


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.hdr", "a.img", "a.img.gz", "A.IMG"])
def test_versions_and_containers(name, version, order, tmp_path):
    kind = getattr(nibabel, f"Nifti{version}{'Image' if 'nii' in name else 'Pair'}")
    voxels = volume(7, 5, 3)
    path = saved(tmp_path / name, voxels, kind, order)
    file = ImageFile(path)
    assert file.contents.kind == f"NIfTI-{version}"
    assert sorted(file.paths) == sorted(tmp_path.iterdir())
    assert np.array_equal(frames_of(path), as_frames(voxels))


@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((7, 5), ()),
        ((7, 5, 3, 2), (("T", 2), ("Z", 3))),
        ((7, 5, 1, 2), (("T", 2),)),
        ((7, 5, 4, 1, 3), (("C", 3), ("Z", 4))),
        ((7, 5, 4, 2, 3, 2), (("I", 2), ("C", 3), ("T", 2), ("Z", 4))),
    ],
)
def test_axes(shape, axes, tmp_path):
    voxels = volume(*shape, dtype=np.float32)
    path = saved(tmp_path / "a.nii", voxels)
    assert tileloupe.open(path).axes == axes
    assert np.array_equal(frames_of(path), as_frames(voxels))


@pytest.mark.parametrize("letters", ["RGB", "RGBA"])
def test_colour(letters, tmp_path):
    samples = volume(7, 5, 2, len(letters), dtype=np.uint8)
    path = saved(tmp_path / "a.nii", samples.view([(each, "u1") for each in letters])[..., 0])
    series = ImageFile(path).series(0)
    assert (series.metadata.is_rgb, series.format.has_alpha) == (True, "A" in letters)
    assert np.array_equal(frames_of(path), samples.transpose(2, 1, 0, 3))


@pytest.mark.parametrize(("slope", "intercept", "dtype"), [(2, -10, "i2"), (0.25, 3, "f4")])
def test_slope_and_intercept(slope, intercept, dtype, tmp_path):
    voxels = volume(7, 5, 2, dtype=np.uint8)
    frames = frames_of(saved(tmp_path / "a.nii", voxels, scl_slope=slope, scl_inter=intercept))
    assert frames.dtype == dtype
    assert np.array_equal(frames, as_frames(voxels) * float(slope) + intercept)


def test_units_and_display_range(tmp_path):
    fields = {"pixdim": [1, 0.1, 0.2, 3, 40, 1, 1, 1], "cal_min": 5, "cal_max": 50}
    path = saved(tmp_path / "a.nii", volume(7, 5, 3, 2), xyzt_units=3 + 16, descrip="Doe", **fields)
    found = ImageFile(path).series(0).metadata
    assert found.pixel_size == (0.1, 0.2, "\N{MICRO SIGN}m")
    assert (found.z_step, found.time_step) == ((3, "\N{MICRO SIGN}m"), (40, "ms"))
    assert found.display_ranges == ((5, 50),)
    assert "Doe" not in repr(found)
    found = ImageFile(saved(tmp_path / "b.nii", volume(7, 5, 3, 2), **fields)).series(0).metadata
    assert (found.pixel_size, found.z_step, found.time_step) == (None, None, None)
    assert found.pixel_aspect == 0.5


@pytest.mark.parametrize("kept", [0.1, 0.9])
@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz"])
def test_a_cut_off_file_is_refused(name, kept, tmp_path):
    path = saved(tmp_path / name, volume(9, 9, 9))
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    with pytest.raises(ImageError, match="cut off"):
        tileloupe.open(path)


def test_what_is_not_read_is_named(tmp_path):
    with pytest.raises(ImageError, match="complex64"):
        tileloupe.open(saved(tmp_path / "a.nii", volume(4, 4, dtype=np.complex64)))
    with pytest.raises(ImageError, match="CIFTI"):
        tileloupe.open(saved(tmp_path / "b.nii", volume(1, 1, 1, 1, 4, 4), intent_code=3002))
    with pytest.raises(ImageError, match="Analyze"):
        tileloupe.open(saved(tmp_path / "c.img", volume(4, 4), nibabel.AnalyzeImage))
    saved(tmp_path / "d.img", volume(4, 4), nibabel.Nifti1Pair).unlink()
    with pytest.raises(ImageError, match=r"\.img file with its pixels is missing"):
        tileloupe.open(tmp_path / "d.hdr")
    (tmp_path / "e.gz").write_bytes(gzip.compress(b"notes" * 200))
    with pytest.raises(ImageError, match="unpack it"):
        tileloupe.open(tmp_path / "e.gz")


def test_joined_gzip_streams_are_read_in_any_order_by_threads(tmp_path, monkeypatch):
    monkeypatch.setattr(inflated, "_BYTES_BETWEEN_MARKS", 5000)
    monkeypatch.setattr(nifti, "_BAND_BYTES", 1000)
    voxels = volume(40, 30, 50)
    voxels[..., 10:30] = 0
    plain, path = saved(tmp_path / "a.nii", voxels).read_bytes(), tmp_path / "a.nii.gz"
    parts = (plain[first : first + 33333] for first in range(0, len(plain), 33333))
    path.write_bytes(b"".join(map(gzip.compress, parts)))
    order = np.random.default_rng(1).permutation(50)
    with tileloupe.open(path) as image, ThreadPoolExecutor(4) as pool:
        frames = list(pool.map(lambda frame: image.read(0, 0, 40, 30, frame=frame), order))
    assert np.array_equal(frames, as_frames(voxels)[order])
    source = inflated.InflatedBytes(FileBytes(path), inflated.GZIP)
    assert source.read_at_most(7, 10**6) == plain[7:]
