import numpy as np
import pytest
import tifffile

import tileloupe
from tests.support import ROOT, noise
from tileloupe.kernels.chain.syntax import format_step, parse_step
from tileloupe.kernels.filters import FILTERS

CLEAN = """version = 1

[[filter]]
name = "top-hat"
radius = 2

[[filter]]
name = "levels"
low = "5%"
"""
FILTERS_IN_CLEAN = ["top-hat:radius=2", "levels:low=5%,high=100%,gamma=1"]


def load(tmp_path, content):
    (tmp_path / "r.toml").write_bytes(content.encode() if isinstance(content, str) else content)
    return tileloupe.load_recipe(tmp_path / "r.toml")


def test_a_stored_recipe_of_version_1_opens_whole():
    assert tileloupe.load_recipe(ROOT / "tests" / "kernels" / "recipe-v1.toml") == [
        "auto-levels:clip=0.5,low=12,high=90%",
        "curves:points=[[0,0],[50%,60.5%],[100%,100%]],channels=[0,alpha]",
        "convolve:matrix=[[0,1],[-2.5,3]],enabled=false",
        "otsu",
    ]


def test_every_filter_survives_saving(tmp_path):
    filters = [*FILTERS, "invert:channels=[2,alpha],enabled=false", "linear:gain=0.1234567890123"]
    tileloupe.save_recipe(tmp_path / "r.toml", filters)
    expected = [format_step(parse_step(text)) for text in filters]
    assert tileloupe.load_recipe(tmp_path / "r.toml") == expected
    assert (
        (tmp_path / "r.toml").read_text().startswith('version = 1\n\n[[filter]]\nname = "levels"')
    )


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN + "Enabled = True",
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-16"),
        CLEAN.upper().replace("TOP-HAT", "Top_Hat"),
        CLEAN.replace("= 2", "= 2.0").replace("= 1", '= "1"').replace("5%", "5 %"),
        CLEAN.replace("[[filter]]", "[[filters]]  # größer"),
    ],
)
def test_hand_typed_files(tmp_path, content):
    assert load(tmp_path, content) == FILTERS_IN_CLEAN


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.replace("= 1", "= 2"), "version 2.*update tileloupe"),
        (CLEAN.replace("version = 1", ""), "no version"),
        ("colour = 3\n" + CLEAN, "unknown key 'colour'"),
        (CLEAN.replace("radius", "size"), "filter 1: top-hat: .*'size'.*radius"),
        (CLEAN.replace("= 2", "= true"), "whole number"),
        (CLEAN + "LOW = 3", "twice"),
        (CLEAN.replace("[[filter]]", "[[Filter]]", 1), "twice"),
        (CLEAN.replace('"5%"', "5%"), "line 9.*quotes"),
        (CLEAN.replace("= 2", "= .5"), "radius = .5.*like 0.5"),
        (CLEAN + 'flat = "C:\\data"', "backslash"),
        (CLEAN.replace(" = 2", "\xa0= 2"), "plain quotes and spaces"),
        (CLEAN.replace('name = "levels"', ""), "filter 2: it has no name"),
        ("version = 1\n" + '[[filter]]\nname = "box"\nradius = 256\n' * 5, "limit is 1024"),
        ("# größer".encode("latin-1"), "line 1 is not UTF-8"),
        pytest.param("#" * (2**20 + 1), "limit of 1 MiB", id="too large"),
        pytest.param("a = " + "[" * 9999, "recursion", id="too deep"),
    ],
)
def test_a_fault_is_named(tmp_path, content, cause):
    with pytest.raises(tileloupe.TileloupeError, match=f"r.toml.*{cause}"):
        load(tmp_path, content)


def test_paths_are_relative_to_the_recipe_so_a_folder_can_move(tmp_path, monkeypatch):
    (tmp_path / "old" / "frames").mkdir(parents=True)
    tifffile.imwrite(tmp_path / "old" / "frames" / "dark ü.tif", np.full((2, 2), 7, np.uint8))
    monkeypatch.chdir(tmp_path)
    tileloupe.save_recipe("old/r.toml", "flat-field:dark=old/frames/dark ü.tif")
    moved = (tmp_path / "old").rename(tmp_path / "new") / "r.toml"
    assert 'dark = "frames/dark ü.tif"' in moved.read_text(encoding="utf-8")
    result = tileloupe.process(np.full((2, 2), 9, np.uint8), tileloupe.load_recipe(moved))
    assert (result == 2).all()


def test_a_recipe_alone_never_loads_code(tmp_path):
    kernel = tmp_path / "mine.glsl"
    kernel.write_text("vec4 apply(vec4 v) { return white - v; }")
    tileloupe.save_recipe(tmp_path / "r.toml", "mine", kernels=kernel)
    with pytest.raises(tileloupe.TileloupeError, match=r"no filter 'mine'.*name its file"):
        tileloupe.load_recipe(tmp_path / "r.toml")
    filters, pixels = tileloupe.load_recipe(tmp_path / "r.toml", kernels=kernel), noise(2, 2)
    np.testing.assert_array_equal(tileloupe.process(pixels, filters, kernels=kernel), 255 - pixels)


def test_a_failed_save_leaves_the_earlier_file_and_no_other(tmp_path, monkeypatch):
    def full_disk(_descriptor):
        raise OSError(28, "No space left on device")

    load(tmp_path, CLEAN)
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(tileloupe.TileloupeError, match="No space left"):
        tileloupe.save_recipe(tmp_path / "r.toml", "invert")
    assert [path.read_text() for path in tmp_path.iterdir()] == [CLEAN]
