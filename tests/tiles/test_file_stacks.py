"""Numbered files as one stack, and formats that are known and not read."""

import gzip

import numpy as np
import psutil
import pytest
import tifffile

import tileloupe
from tests.tiles.instruments import all_frames
from tileloupe import TileloupeError
from tileloupe.cli import main

FRAMES = np.random.default_rng(0).integers(0, 4000, (12, 20, 30)).astype(np.uint16)


@pytest.fixture
def numbered(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    paths = [tmp_path / f"in/run2_z{number}.ome.tif" for number in range(1, 13)]
    for path, frame in zip(paths, FRAMES, strict=True):
        tifffile.imwrite(path, frame)
    return paths


def test_a_list_is_a_stack_in_its_own_order_and_keeps_no_file_open(numbered):
    before = len(psutil.Process().open_files())
    with tileloupe.open(numbered[::-1]) as image:
        assert image.axes == (("Z", 12),)
        np.testing.assert_array_equal(all_frames(image)[..., 0], FRAMES[::-1])
        assert len(psutil.Process().open_files()) <= before


@pytest.mark.parametrize("naming", ["one", "folder", "pattern", "shell"])
def test_the_command_line_sorts_them_by_number(numbered, naming):
    words = {
        "one": [numbered[4]],
        "folder": ["in"],
        "pattern": ["in/run2_*"],
        "shell": sorted(numbered),
    }[naming]
    if naming != "folder":
        tifffile.imwrite("in/run3_z1.ome.tif", FRAMES[0])
    assert not main(["run", *map(str, words), "--stack", "-o", "a.npy", "--backend", "cpu"])
    np.testing.assert_array_equal(np.load("a.npy"), FRAMES)


def test_a_gap_in_the_numbers_and_a_file_that_is_unlike_the_first_are_said(numbered, capsys):
    numbered[3].unlink()
    assert not main(["objects", "in", "--stack", "-o", "a.csv", "-f", "project:Z,max"])
    assert "numbers jump from 3 to 5" in capsys.readouterr().err
    tifffile.imwrite(numbered[5], FRAMES[0].astype(np.uint8))
    with tileloupe.open(numbered[4:]) as image, pytest.raises(TileloupeError, match=r"z6.* uint8"):
        image.read(0, 0, 1, 1, frame=1)
    with pytest.raises(TileloupeError, match="z4"):
        tileloupe.open(numbered)


@pytest.mark.parametrize(
    ("name", "start", "words"),
    [
        ("a.heic", b"\0\0\0\x18ftypheic\0\0\0\0mif1heic", "HEIF"),
        ("a.tif", b"%PDF-1.7", "PDF"),
        ("a.nrrd", b"NRRD0004\n", "NRRD"),
        ("a.dm4", b"\0\0\0\4", "DigitalMicrograph"),
        ("a.tif.gz", gzip.compress(b"II*\0", mtime=0), "gzip"),
    ],
)
def test_a_known_format_that_is_not_read_is_named_and_not_called_damaged(
    tmp_path, name, start, words
):
    (tmp_path / name).write_bytes(start + bytes(600))
    with pytest.raises(TileloupeError, match=f"{words}.*which tileloupe does not read") as caught:
        tileloupe.open(tmp_path / name)
    assert "damaged" not in str(caught.value).replace(str(tmp_path), "")


def test_signed_numbers_are_in_order_and_a_stray_file_is_said(tmp_path, capsys):
    for tilt, frame in zip((-20, -10, 0, 10), FRAMES, strict=False):
        tifffile.imwrite(tmp_path / f"tilt_{tilt}.tif", frame)
    (run := tmp_path / "run").mkdir()
    for name in ("a1", "a2", "a3", "mean"):
        tifffile.imwrite(run / f"{name}.tif", FRAMES[0])
    for folder in (run, tmp_path):
        words = "run", folder, "--stack", "-o", tmp_path / "out/a.npy", "--overwrite"
        (tmp_path / "out").mkdir(exist_ok=True)
        assert not main([*map(str, words), "--backend", "cpu"])
    np.testing.assert_array_equal(np.load(tmp_path / "out/a.npy"), FRAMES[:4])
    assert "include mean.tif" in capsys.readouterr().err
