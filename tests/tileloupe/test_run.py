import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import CancelledError
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest
import tifffile
from PIL import Image

import tileloupe
from benchmarks.slides import write_sharing_tiles
from tests.support import (
    GEO_TAGS,
    NEEDS_SYMBOLIC_LINKS,
    ROOT,
    link,
    nodata_tag,
    noise,
    posix_only,
    run_python,
    whole,
)
from tileloupe.cli import main
from tileloupe.kernels.export.batch import run_batch
from tileloupe.kernels.export.manifest import DoneList
from tileloupe.kernels.export.options import Options
from tileloupe.tiles.limits import Limits

PIXELS = noise(20, 30)


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def cli(*words):
        status = main([*map(str, words)])
        cli.out, cli.err = capsys.readouterr()
        return status

    return cli


def save(*names, pixels=PIXELS):
    for path in map(Path, names):
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(path, format=None if path.suffix else "png")


def files_in(folder):
    found = (each for each in Path(folder).rglob("[!.]*") if each.is_file())
    return sorted(each.relative_to(folder).as_posix() for each in found)


def test_info_describes_a_file(cli):
    tifffile.imwrite("a.tif", np.zeros((8, 9), "f4"), extratags=[*GEO_TAGS, nodata_tag("nan")])
    assert cli("info", "a.tif", "--json") == 0
    facts = json.loads(cli.out, parse_constant=pytest.fail)
    keys = "width", "height", "channels", "dtype", "frames", "levels"
    assert [facts[key] for key in keys] == [9, 8, 1, "float32", 1, 1]
    assert cli("info", "a.tif") == 0
    assert "pixel size  30 x 20 m" in cli.out
    assert cli("info", "absent.tif") == 1
    assert cli.err == "tileloupe: cannot open absent.tif: No such file or directory\n"


def test_nothing_is_replaced_unless_asked_and_an_input_never(cli):
    save("a.png", "b.png")
    link("link.png", "a.png")
    assert cli("run", "a.png", "-o", "b.png", "-f", "invert") == 1
    assert "add --overwrite" in cli.err
    for output in ("a.png", "link.png", "."):
        assert cli("run", "a.png", "-o", output, "-f", "invert", "--overwrite") == 1
        assert "is an input" in cli.err
    assert cli("run", "a.png", "-o", "b.png", "-f", "flat-field:flat=b.png", "--overwrite") == 1
    np.testing.assert_array_equal(
        [whole(tileloupe.open(n)) for n in ("a.png", "b.png")], [PIXELS] * 2
    )
    assert cli("run", "a.png", "-o", "b.png", "-f", "invert", "--overwrite") == 0
    np.testing.assert_array_equal(whole(tileloupe.open("b.png")), 255 - PIXELS)


def test_one_bad_file_is_reported_and_the_rest_go_on(cli):
    save("in/Größe [1].PNG", "in/no ending", "in/z.bmp")
    Path("in/empty.png").touch()
    Path("in/notes.txt").write_text("not an image")
    assert cli("run", "in", "absent.png", "-o", "out", "-f", "invert") == 1
    assert files_in("out") == ["in/Größe [1].PNG", "in/no ending.tif", "in/z.tif"]
    assert len([line for line in cli.err.splitlines() if "cannot open" in line]) == 2
    assert "empty.png: the file is empty" in cli.err
    assert cli.out.startswith("3 written, 2 failed")


def test_inputs_never_share_an_output(cli):
    save("in/x/a.png", "in/y/a.png", "in/y/A.bmp", "in/y/a_png.tif")
    assert cli("run", "in/**", "in/x/a.png", "-o", "out", "--format", "tif") == 0
    assert files_in("out") == ["x/a.tif", "y/A_bmp.tif", "y/a_png.tif", "y/a_png_2.tif"]
    assert cli.err.count("several inputs would be") == 2


@pytest.mark.parametrize(("output", "expected"), [("in/out", "out/a.tif"), ("in", "a.tif")])
def test_outputs_are_never_inputs(cli, output, expected):
    save("in/a.png")
    for _ in range(2):
        assert cli("run", "in/**", "-o", output, "--format", "tif", "--overwrite") == 0
        assert files_in("in") == ["a.png", expected]


def test_a_rerun_skips_only_the_same_input_and_recipe(cli):
    save("in/a.png", "in/b.png", "flat.png")

    def rerun(*more, gamma=2):
        chain = "-f", f"levels:gamma={gamma}", "-f", "flat-field:flat=flat.png"
        cli("run", "in", "-o", "out", *chain, "--skip-done", *more)
        return cli.out.partition(" (")[0].strip()

    assert [rerun(), rerun()] == ["2 written", "2 skipped"]
    os.utime("in/a.png", (0, 0))
    save("in/b.png", pixels=255 - PIXELS)
    assert rerun() == "1 skipped, 1 failed"
    assert "made from another input or recipe" in cli.err
    assert rerun("--overwrite") == "1 written, 1 skipped"
    Path("out/a.png").unlink()
    assert rerun() == "1 written, 1 skipped"
    assert rerun("--overwrite", gamma=3) == "2 written"
    save("flat.png", pixels=PIXELS | 1)
    assert rerun("--overwrite", gamma=3) == "2 written"


def test_the_first_version_of_the_done_list_is_understood(cli):
    save("in/a.png", "in/made.png")
    entry = {"version": 1, "output": "made.png", "input": "0", "recipe": "0"}
    line = json.dumps(entry | {"bytes": Path("in/made.png").stat().st_size})
    Path("in/.tileloupe-done.jsonl").write_text(f'{line}\n{{"version": 1, "torn')
    assert cli("run", "in", "-o", "in", "--format", "npy") == 0
    assert files_in("in") == ["a.npy", "a.png", "made.png"]


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ("a.png b.png -o c.png", 2, "name a folder"),
        ("a.png -o c.gif", 2, "must end in one of"),
        ("a.png -o c.png --dtype half", 2, "it takes uint8"),
        ("a.png -o c.png --region 1,2", 2, "x,y,width,height"),
        ("a.png -o c.png --host-cache 5", 2, "with its unit"),
        ("a.png -o c.png --region 0,0,31,5", 1, "which is 30x20"),
        ("a.png -o c.png --frame 1", 1, "no frame 1"),
        ("a.png -o c.jpg --dtype uint16", 2, "JPEG holds uint8"),
        ("a.png -o c.png --compression lzw", 2, "PNG has no choice"),
        ("a.png b.png -o out --format png --dtype float32", 2, "PNG holds uint8 or uint16"),
        ("a.png -o c.tif --format ome.tif", 2, "in .ome.tif"),
        ("*.exr -o out", 1, "no image in *.exr"),
    ],
)
def test_a_wrong_call_gets_one_line(cli, words, status, cause):
    save("a.png", "b.png")
    assert cli("run", *words.split()) == status
    assert cause in cli.err
    assert len(cli.err.splitlines()) == 1
    assert files_in(".") == ["a.png", "b.png"]


@pytest.mark.parametrize("folder", ["results.new", "odd.tif"])
def test_a_slash_at_the_end_names_a_folder(cli, folder):
    save("a.png")
    assert cli("run", "a.png", "-o", f"{folder}/") == 0
    assert files_in(folder) == ["a.png"]


@pytest.mark.parametrize(
    ("words", "note"),
    [
        ("--dtype uint8", "56 samples were clipped to fit uint8"),
        ("--region 0,0,5,5", "only the first of 2 series"),
        ("--as-shown", "only the first of 2 series"),
    ],
)
def test_a_loss_in_a_later_series_is_told(cli, words, note):
    with tifffile.TiffWriter("two.tif") as file:
        file.write(PIXELS)
        file.write(np.full((7, 8), 300, np.float32))
    assert cli("run", "two.tif", "-o", "out.tif", *words.split()) == 0
    assert note in cli.err


FULL_DISK = """
import resource, sys
from tileloupe.cli import main
resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
words = "run", "in.png", "--overwrite", "--backend", "cpu", "-o"
print([main([*words, name]) for name in sys.argv[1:]])
"""


@posix_only("it limits the size of files with setrlimit")
def test_a_full_disk_harms_no_earlier_file(tmp_path):
    names = [f"a.{ending}" for ending in ("exr", "jpg", "npy", "png", "tif")]
    save(tmp_path / "in.png", pixels=noise(300, 300))
    for name in names:
        (tmp_path / name).write_text("earlier")
    process = run_python("-c", FULL_DISK, *names, cwd=tmp_path, DISPLAY=None)
    assert process.stdout == "[1, 1, 1, 1, 1]\n"
    assert process.stderr.splitlines() == [
        f"tileloupe: cannot write {n}: File too large" for n in names
    ]
    assert sorted(each.name for each in tmp_path.iterdir()) == [*names, "in.png"]
    assert {(tmp_path / name).read_text() for name in names} == {"earlier"}


@posix_only("it needs a pseudo-terminal, and files with no name")
@pytest.mark.parametrize("blow", ["SIGKILL", "SIGINT"])
def test_a_kill_leaves_nothing_and_a_terminal_has_seen_the_bar(tmp_path, blow):
    source = write_sharing_tiles(tmp_path / "in.tif", 40_000, has_pyramid=False)
    (tmp_path / "out.tif").write_text("earlier")
    screen, terminal = os.openpty()
    words = "run", source, "-o", tmp_path / "out.tif", "--overwrite", "--backend", "cpu"
    environment = os.environ | {"TERM": "xterm"}
    process = subprocess.Popen(
        [sys.executable, "-m", "tileloupe", *words], cwd=ROOT, stderr=terminal, env=environment
    )
    os.close(terminal)
    seen = b""
    while b" 1%" not in seen:
        seen += os.read(screen, 999)
    process.send_signal(signal.Signals[blow])
    assert process.wait(20) != 0
    os.close(screen)
    assert sorted(each.name for each in tmp_path.iterdir()) == ["in.tif", "out.tif"]
    assert (tmp_path / "out.tif").read_text() == "earlier"


def is_writing(process, folder):
    if sys.platform != "linux":  # An unfinished file has a name there, but may be another's.
        return any(folder.glob(".*.partial")) and any(folder.glob("*.png"))
    for descriptor in Path(f"/proc/{process.pid}/fd").iterdir():
        with suppress(OSError):
            if descriptor.readlink().is_relative_to(folder):
                return True
    return False


def test_a_cluster_finishes_although_a_worker_is_killed_midway(tmp_path):
    distributed = pytest.importorskip("distributed")
    pixels = noise(700, 700, 1)[..., 0]
    save(*(tmp_path / "in" / f"{number}.png" for number in range(10)), pixels=pixels)
    (tmp_path / "in" / "bad.png").write_text("words")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=2, silence_logs=50, **options) as cluster:
        words = (
            "run",
            tmp_path / "in",
            "-o",
            tmp_path / "out",
            "-f",
            "median:radius=2",
            "--backend",
            "cpu",
        )
        command = [
            sys.executable,
            "-m",
            "tileloupe",
            *words,
            "--scheduler",
            cluster.scheduler_address,
        ]
        process = subprocess.Popen(
            command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )
        victim = psutil.Process(cluster.workers[0].pid)
        while not is_writing(victim, tmp_path / "out"):
            assert process.poll() is None, process.communicate()
            time.sleep(0.01)
        victim.kill()
        out, err = process.communicate(timeout=120)
    assert (process.returncode, out) == (1, "10 written, 1 failed (on cpu)\n")
    assert len(err.splitlines()) == 1
    assert "bad.png" in err
    expected = tileloupe.process(pixels, "median:radius=2", "cpu")
    left = [each.suffix for each in (tmp_path / "out").iterdir()]
    assert len(left) - (0 if sys.platform == "linux" else left.count(".partial")) == 11
    for name in files_in(tmp_path / "out"):
        np.testing.assert_array_equal(
            whole(tileloupe.open(tmp_path / "out" / name))[..., 0], expected
        )


def test_another_runs_outputs_are_inputs_only_when_their_folder_is_named(cli):
    save("in/a.png")
    assert cli("run", "in", "-o", "in/first") == cli("run", "in/**", "-o", "second") == 0
    assert cli("run", "in/first", "-o", "third") == 0
    assert files_in("second") == files_in("third") == ["a.png"]


def test_a_recipe_never_replaces_an_image(cli):
    save("a.png")
    link("link.toml", "a.png")
    freezing, flat = ("-f", "otsu", "--freeze-on", "a.png"), ("-f", "flat-field:flat=a.png")
    for output, words in (("a.png", freezing), ("link.toml", freezing), ("link.toml", flat)):
        assert cli("recipe", output, *words, "--overwrite") == 2
    np.testing.assert_array_equal(whole(tileloupe.open("a.png")), PIXELS)
    assert cli("recipe", "r.toml", "-f", "invert") == 0
    assert cli("recipe", "r.toml", "--recipe", "r.toml", "-f", "box", "--overwrite") == 0


def test_a_cancelled_batch_remembers_what_it_finished_out_of_turn(cli):
    save("in/a.png", "in/b.png")
    pairs = [(Path("in", name), Path("out", name)) for name in ("a.png", "b.png")]

    def cancel_the_first_once_the_second_is_there(task, _share):
        if task.input.name == "a.png":
            deadline = time.monotonic() + 20
            while not Path("out/b.png").exists() and time.monotonic() < deadline:
                time.sleep(0.001)
            raise CancelledError

    done, on_progress = DoneList(Path("out")), cancel_the_first_once_the_second_is_there
    with pytest.raises(CancelledError):
        list(run_batch(pairs, (), Options("cpu"), Limits(), done=done, on_progress=on_progress))
    assert cli("run", "in", "-o", "out", "--backend", "cpu", "--skip-done") == 0
    assert cli.out.startswith("1 written, 1 skipped")


STUCK_WITH_NAMED_FILES = """
import time
from tileloupe.cli import run
from tileloupe.tiles import atomic
from tileloupe.tiles.writers.npy import NpyWriter
atomic._open_nameless = lambda folder: None
NpyWriter.write_rows = lambda *_: (print(flush=True), time.sleep(60))
run()
"""


@posix_only("Windows has no SIGTERM")
def test_a_polite_kill_is_prompt_and_leaves_no_partial_file(tmp_path):
    save(tmp_path / "in" / "a.png", tmp_path / "in" / "b.png")
    words = "run", tmp_path / "in", "-o", tmp_path / "out", "--format", "npy", "--backend", "cpu"
    command = [sys.executable, "-c", STUCK_WITH_NAMED_FILES, *words]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE) as process:
        assert process.stdout.read(2) == b"\n\n"
        assert len(list((tmp_path / "out").glob(".*.partial"))) == 2
        process.terminate()
        assert process.wait(2) != 0
    assert not list((tmp_path / "out").iterdir())


def test_a_pattern_may_start_in_a_folder_with_brackets(cli):
    save("scan [1]/sub/a.png", "scan 1/sub/b.png")
    assert cli("run", "scan [1]/**", "-o", "out", "--backend", "cpu") == 0
    assert files_in("out") == ["sub/a.png"]


@pytest.mark.parametrize(
    "bad",
    ["x" * 300 + ".png", pytest.param("loop/a.png", marks=NEEDS_SYMBOLIC_LINKS)],
    ids=["too long", "a loop"],
)
def test_a_path_that_cannot_be_looked_at_fails_alone(cli, bad):
    save("a.png")
    if bad.startswith("loop"):
        Path("loop").symlink_to("loop")
    assert cli("run", bad, "a.png", "-o", "out", "--backend", "cpu") == 1
    assert cli.out.startswith("1 written, 1 failed")
    for words in ((bad, "-o", "b.png"), ("a.png", "-o", bad), ("a.png", "-o", bad[:-4])):
        assert cli("run", *words, "--backend", "cpu") == 1
        assert len(cli.err.splitlines()) == 1
