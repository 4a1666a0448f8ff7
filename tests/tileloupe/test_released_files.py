"""Recipes, done lists and reports of release 0.1.0. See tests/released/README.md."""

import csv
import json
import shutil
from pathlib import Path

import pytest

from tests.support import RELEASED, run_python
from tileloupe.cli import main
from tileloupe.kernels.chain import recipe
from tileloupe.kernels.chain.syntax import format_step
from tileloupe.kernels.chain.user_kernel import catalog_with

FILTERS = [
    'flat-field:flat="{flat}",dark="{dark}"',
    "levels:low=4,high=90%,gamma=1.25,channels=[0,2]",
    "invert:channels=[1]",
    "threshold:level=40%,channels=[2]",
    "linear:gain=0.75,offset=3",
    "log:strength=9",
    "curves:points=[[0,0],[50%,60.5%],[100%,100%]]",
    "white-balance:red=1.1,green=0.9,blue=1.2",
    "saturation:amount=0.5",
    "tonemap:exposure=2",
    "gaussian:sigma=0.5",
    "box:radius=1",
    "median:radius=2",
    "bilateral:sigma_space=1,sigma_range=12",
    "unsharp:sigma=1,amount=0.5",
    "sobel:channels=[1]",
    "laplacian:channels=[2]",
    "convolve:matrix=[[0,1],[-2.5,3]]",
    "erode:radius=1",
    "dilate:radius=3",
    "open:radius=1",
    "close:radius=1",
    "top-hat:radius=4,channels=[1]",
    "subtract-background:sigma=3,channels=[2]",
    "remove-outliers:radius=2,threshold=5%",
    "auto-levels:clip=1.5,low=12,high=90%",
    "otsu:level=30,channels=[2]",
    "clahe:cells=2,limit=3",
    "vignette:strength=0.4,start=0.1",
    "invert:channels=[0,alpha],enabled=false",
]
BATCHES = {
    "plain": "-f gaussian",
    "options": "--recipe recipe.toml --kernel vignette.glsl --dtype float32 --compression zstd "
    "--region 2,1,8,6 --series 1 --frame 1",
    "shown": "-f auto-levels --as-shown --format png",
}
STRATEGY_RACE = (
    "--tiles 1,2 --format rgba16 --gl-work 1 -f invert -f gaussian:sigma=1 "
    "--strategy gl-batched --strategy cpu --strategy cuda-atlas"
)
SCENE_RACE = "--scene deferred --size 64x48"


def test_the_recipe_opens_whole():
    folder = RELEASED / "batch"
    chain = recipe.load(folder / "recipe.toml", catalog_with([folder / "vignette.glsl"]))
    files = {"flat": folder / "flat.png", "dark": folder / "dark.png"}
    assert list(map(format_step, chain)) == [text.format(**files) for text in FILTERS]


@pytest.mark.parametrize("output", BATCHES)
def test_a_finished_batch_is_skipped_whole_and_again(output, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(RELEASED / "batch", tmp_path / "moved"))
    for _ in range(2):
        assert main(["run", "in", "-o", output, "--skip-done", *BATCHES[output].split()]) == 0
        assert capsys.readouterr().out.strip() == "2 skipped"
    for path in Path(output).glob("[!.]*"):
        assert path.read_bytes() == (RELEASED / "batch" / path).read_bytes()


def kinds_in(value, place=""):
    """Each key's path, with JSON's type of its value. A figure that was not measured is null."""
    kind = "number" if type(value) in (int, float) else type(value).__name__
    found = {(place, "present")} if value is None else {(place, "present"), (place, kind)}
    if isinstance(value, list):
        found.update(*(kinds_in(each, f"{place}[]") for each in value))
    # The keys of "calls" are data: whichever functions of the driver were called.
    if isinstance(value, dict) and not place.endswith(".calls"):
        found.update(*(kinds_in(each, f"{place}.{key}") for key, each in value.items()))
    return found


@pytest.mark.parametrize(
    ("name", "words"), [("report", STRATEGY_RACE), ("scene-report", SCENE_RACE)], ids=["", "scene"]
)
def test_a_report_still_has_every_key_of_version_1_with_its_type(name, words, tmp_path):
    reports = "--report", tmp_path / "r.json", "--report", tmp_path / "r.csv"
    # As the released one was made, so that CUDA's strategies are there as unavailable.
    process = run_python(
        "-m", "tileloupe", "bench", *words.split(), *reports, CUDA_VISIBLE_DEVICES=""
    )
    assert process.returncode == 0, process.stderr
    released, current = (
        json.loads(path.read_text()) for path in (RELEASED / f"{name}.json", tmp_path / "r.json")
    )
    lost = kinds_in(released) - kinds_in(current)
    assert lost <= {(".machine.processor", "str")}  # Not every system names it.
    for key in ("version", "scene", "image", "dtype", "filters"):
        assert current[key] == released[key]
    released_columns, current_columns = (
        set(next(csv.reader(path.read_text().splitlines())))
        for path in (RELEASED / "report.csv", tmp_path / "r.csv")
    )
    assert released_columns <= current_columns
