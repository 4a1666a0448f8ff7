"""Tables, labels, outlines and Zarr on a disk that fills, or in a place that takes no file."""

import errno
import os

import pytest
import tifffile

from tests.support import noise, posix_only, run_python
from tileloupe.cli import main

COUNT = "objects in.tif -f threshold:level=200 --backend cpu --overwrite"
# In each, the last file is the largest, and the only one that passes the limit.
COMMANDS = (
    f"{COUNT} -o a.csv",
    *(f"{COUNT} --min-area 999 -o t.csv --labels a.{ending}" for ending in ("npy", "imagej.tif")),
    f"{COUNT} -o a.csv --outlines a.geojson",
    f"{COUNT} -o a.csv --labels a.zarr",
    "run in.tif --backend cpu --overwrite -o a.zarr",
)
FILLING = """
import resource, sys
from tileloupe.cli import main
resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
print(*(main(command.split()) for command in sys.argv[1:]))
"""


@pytest.fixture
def earlier(tmp_path, monkeypatch):
    """A function that says whether the folder is still as it was."""

    def contents():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    monkeypatch.chdir(tmp_path)
    tifffile.imwrite("in.tif", noise(300, 300, 1)[..., 0])
    assert main(["run", "in.tif", "-o", "a.zarr", "-f", "crop:0,0,9,9", "--backend", "cpu"]) == 0
    for name in ("a.csv", "t.csv", "a.npy", "a.imagej.tif", "a.geojson"):
        (tmp_path / name).write_text("earlier")
    before = contents()
    return lambda: contents() == before


@posix_only("it limits the size of files with setrlimit")
def test_a_disk_that_fills_while_writing_costs_one_line_and_no_earlier_file(tmp_path, earlier):
    process = run_python("-c", FILLING, *COMMANDS, cwd=tmp_path, DISPLAY=None)
    assert process.stdout.split() == ["1"] * len(COMMANDS)
    lines = process.stderr.splitlines()
    assert ["cannot write" in line and "too large" in line for line in lines] == [True] * len(
        COMMANDS
    ), lines
    assert earlier()


@pytest.mark.parametrize("command", COMMANDS[:4])
def test_a_disk_that_is_found_full_only_at_the_end(earlier, monkeypatch, capsys, command):
    def fsync(_descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    assert main(command.split()) == 1
    assert "No space left" in capsys.readouterr().err.splitlines()[-1]
    assert earlier()


@pytest.mark.parametrize("command", [*COMMANDS, f"{COUNT} -o t.csv --summary a.csv"])
def test_a_place_that_takes_no_file(earlier, capsys, command):
    *words, name = command.split()
    assert main([*words, f"in.tif/{name}"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "cannot write" in line
    assert name in line
    assert earlier()
