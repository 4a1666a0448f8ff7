"""Jobs in which a preset follows the steps that prepare the image."""

import csv
from pathlib import Path

import numpy as np
import pytest
import tifffile

import tileloupe
from tests.radiographs import DEFECTS, SHIFT, write_radiographs
from tileloupe.cli import main


def test_the_defects_of_numbered_frames_are_those_that_were_drawn(tmp_path, monkeypatch):
    frames = write_radiographs(tmp_path)
    monkeypatch.chdir(tmp_path)
    flat = "-f", "flat-field:flat=flat.tif,dark=dark.tif"
    assert not main(["run", "good.tif", "-o", "reference.tif", *flat])
    steps = "project:method=mean", "align:reference.tif,match=intensity", "combine:reference.tif"
    chain = [*flat, *(word for step in steps for word in ("-f", step)), "--recipe", "find-defects"]
    assert not main(["objects", *map(str, frames), "--stack", "-o", "defects.csv", *chain])
    with (tmp_path / "defects.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == len(DEFECTS)
    for row, (x, y, depth) in zip(rows, DEFECTS, strict=True):
        place = float(row["x"]) + SHIFT[1], float(row["y"]) + SHIFT[0]
        assert place == pytest.approx((x, y), abs=0.5)
        # By Lambert's law, in a detector whose mean gain is 0.84.
        contrast = 0.84 * 30000 * np.exp(-0.7) * np.expm1(depth)
        assert float(row["max" if depth > 0 else "min"]) == pytest.approx(contrast, rel=0.2)


def test_a_shift_that_the_detectors_pattern_hides_is_told_of(tmp_path, monkeypatch, capsys):
    frame = str(write_radiographs(tmp_path)[0])
    monkeypatch.chdir(tmp_path)
    for command in ("run", frame, "-o", "a.tif"), ("objects", frame, "-o", "a.csv"):
        assert not main([*command, "-f", "align:good.tif", "-f", "otsu"])
        assert "finds one with match=intensity" in capsys.readouterr().err
    with pytest.warns(UserWarning, match="finds one with match=intensity"):
        tileloupe.objects(frame, ["align:good.tif", "otsu"])


def test_a_preset_counts_in_the_projection_and_other_recipes_come_first(tmp_path):
    y, x = np.mgrid[:120, :160] % 40 - 20
    stack = np.stack([np.where(np.hypot(y, x + 2 * z) < 8, 90 * z + 50, 10) for z in range(3)])
    stack, preset = stack.astype(np.uint8), tileloupe.load_recipe("count-nuclei")
    found = tileloupe.objects(stack, "project:Z,max", recipe="count-nuclei", axes="ZYX")
    expected = tileloupe.objects(stack.max(axis=0), "count-nuclei")
    assert found.count == 12
    np.testing.assert_array_equal(found.labels, expected.labels)
    tileloupe.save_recipe(own := tmp_path / "own.toml", preset)
    assert not main(["recipe", str(tmp_path / "r.toml"), "-f", "flip", "--recipe", str(own)])
    assert tileloupe.load_recipe(tmp_path / "r.toml")[-1].startswith("flip")


def test_a_stack_of_flats_is_not_cut_to_its_first_frame_in_silence(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    flats = np.arange(1, 6, dtype=np.uint16)[:, None, None] * np.ones((8, 9), np.uint16)
    tifffile.imwrite("flats.tif", flats)
    assert not main(["run", "flats.tif", "-o", "flat.tif", "-f", "project:method=mean"])
    assert (tifffile.imread("flat.tif") == 3).all()
    for name in ("flat.tif", "flats.tif"):
        assert not main(["run", "flat.tif", "-o", f"by_{name}", "-f", f"flat-field:flat={name}"])
        assert ("only the first frame" in capsys.readouterr().err) == (name == "flats.tif")

    tileloupe.save_recipe("r.toml", "flat-field:flat=flat.tif")
    Path("r.toml").write_text(Path("r.toml").read_text().replace("flat.tif", "flats.tif"))
    for call in (
        lambda: tileloupe.process(flats[0], "flat-field:flat=flats.tif"),
        lambda: tileloupe.objects(flats[0], "flat-field:flat=flats.tif"),
        lambda: tileloupe.objects(flats[0], recipe="r.toml"),
    ):
        with pytest.warns(UserWarning, match="only the first frame of flats.tif") as warned:
            call()
        assert warned[0].filename == __file__
