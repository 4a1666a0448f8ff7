import json
import sys

import numpy as np
import pytest
import tifffile

from tests.support import ROOT, allowed_name, noise, posix_only, run_python
from tileloupe.cli import main
from tileloupe.interop.strategies import STRATEGIES
from tileloupe.kernels.filters import FILTERS
from tileloupe.tiles.image import open_image
from tileloupe.tiles.source import bounds_of

NO_DISPLAY = {"DISPLAY": None, "WAYLAND_DISPLAY": None, "QT_QPA_PLATFORM": None}


def tileloupe(*arguments, **options):
    return run_python("-m", "tileloupe", *arguments, **options)


def assert_one_line(process, status, *parts):
    assert (process.returncode, process.stdout) == (status, "")
    assert len(process.stderr.splitlines()) == 1, process.stderr
    assert all(part in process.stderr for part in parts), process.stderr


@pytest.mark.parametrize("screen", [{}, NO_DISPLAY], ids=["display", "no display"])
def test_bench_json(engine, screen):
    process = tileloupe("bench", "--tiles", "1,3", "-f", "invert", "--json", **screen)
    assert process.returncode == 0, process.stderr
    report = json.loads(process.stdout)
    assert report["version"] == 1
    assert report["machine"]["gl_renderer"]
    assert {result["strategy"] for result in report["results"]} == set(STRATEGIES)
    measured = [result for result in report["results"] if "unavailable" not in result]
    assert len(measured) >= 2 * sum("opencl" not in name for name in engine.strategies)
    for result in measured:
        maps = {"cuda-per-tile": result["tiles"], "cuda-batched": 1, "cuda-atlas": 1}
        maps |= {"opencl-per-tile": result["tiles"], "opencl-batched": 1, "cuda-pbo": 1}
        assert result["maps_per_frame"] == maps.get(result["strategy"], 0)
        assert 0 < result["median_ms"] <= result["p95_ms"]
        assert result["max_difference"] == 0
        assert result["stages"]["kernels_ms"] > 0


def test_bench_table_keeps_a_file_name_as_text(tmp_path):
    path = tmp_path / allowed_name("[bold]a:smile:.tif")
    tifffile.imwrite(path, noise(9, 9))
    process = tileloupe("bench", path, "--tiles", "2", "--strategy", "cpu")
    assert process.stdout.splitlines()[0] == f"{path.name}, uint8: plain copy"
    assert process.stdout.splitlines()[5].split()[:2] == ["cpu", "2"]


def test_a_screenshot_shows_the_whole_window_with_the_finished_chain(tmp_path, strategy_name):
    tifffile.imwrite(tmp_path / "in.tif", np.full((600, 900, 3), (250, 130, 10), np.uint8))
    options = "-f", "gaussian", "-f", "invert", "--strategy", strategy_name
    process = tileloupe("in.tif", *options, "--screenshot", "out.png", cwd=tmp_path)
    assert process.returncode == 0, process.stderr
    picture = open_image(tmp_path / "out.png")
    filled = (picture.read(*bounds_of(picture))[..., :3] == (5, 125, 245)).all(axis=2)
    rows, columns = np.nonzero(filled)
    assert filled.sum() == (np.ptp(rows) + 1) * (np.ptp(columns) + 1)
    assert np.ptp(columns) / np.ptp(rows) == pytest.approx(1.5, abs=0.01)
    assert 0.3 < filled.mean() < 0.7


@pytest.mark.parametrize(
    ("arguments", "status", "part"),
    [
        (["absent.png"], 1, "absent.png"),
        (["-f", "blur"], 2, "gaussian"),
        (["--recipe", "absent.toml"], 1, "absent.toml"),
        (["--kernel", "absent.glsl"], 1, "absent.glsl"),
        (["--strategy", "fast"], 2, "cuda-atlas"),
        (["--no-such-flag"], 2, "--no-such-flag"),
        (["--screenshot", "absent/out.png"], 1, "no folder"),
        (["--strategy", "cuda-compute-only"], 2, "cuda-atlas"),
        (["bench", "--size", "1920"], 2, "1920x1080"),
        (["bench", "--format", "rgb"], 2, "rgba32f"),
        (["bench", "--gl-work", "nan"], 2, "milliseconds"),
        (["bench", "--report", "a.pdf"], 2, ".html"),
        (["bench", "--tiles", "0"], 2, "1 to 4096"),
        (["bench", "--tiles", "64,many"], 2, "1 to 4096"),
    ],
)
def test_an_error_is_one_line(capsys, arguments, status, part):
    assert main(arguments) == status
    output = capsys.readouterr()
    assert (output.out, output.err.count("\n")) == ("", 1)
    assert part in output.err


def test_bench_writes_reports_of_a_frame_with_gl_work_in_flight(tmp_path):
    workload = "--size", "300x200", "--format", "rgba32f", "--gl-work", "2", "--strategy", "auto"
    reports = [word for name in ("r.html", "r.csv", "r.json") for word in ("--report", name)]
    assert tileloupe("bench", *workload, *reports, cwd=tmp_path).returncode == 0
    saved = json.loads((tmp_path / "r.json").read_text())
    assert (saved["dtype"], saved["results"][0]["checked_pixels"]) == ("float32", 300 * 200)
    assert saved["gl_work_ms"] > 0
    assert saved["verdict"][0] in (tmp_path / "r.html").read_text()
    assert (tmp_path / "r.csv").read_text().startswith("version,strategy,tiles")


@pytest.mark.parametrize(
    ("environment", "has_gl"),
    [
        ({}, True),
        (NO_DISPLAY, True),
        (NO_DISPLAY | {"__EGL_VENDOR_LIBRARY_FILENAMES": "no"}, sys.platform != "linux"),
    ],
)
def test_the_doctor_answers_whatever_is_missing(environment, has_gl):
    process = tileloupe("doctor", "--json", **environment)
    assert process.returncode == 0, process.stderr
    assert (json.loads(process.stdout)["strategies"].get("gl-batched") == "runs") == has_gl


def test_a_screenshot_of_two_strategies(tmp_path):
    tifffile.imwrite(tmp_path / "in.tif", noise(99, 99))
    assert (
        tileloupe("in.tif", "--versus", "cpu", "--screenshot", "a.png", cwd=tmp_path).returncode
        == 0
    )
    picture = open_image(tmp_path / "a.png")
    badge_of_identical = (picture.read(*bounds_of(picture))[..., :3] == (0, 0x69, 0x4D)).all(axis=2)
    assert badge_of_identical.sum() > 500


def test_filters_lists_everything(capsys):
    assert main(["filters", "--json", "--kernel", str(ROOT / "examples" / "emboss.glsl")]) == 0
    listed = {each["name"]: each for each in json.loads(capsys.readouterr().out)["filters"]}
    assert list(listed) == [*FILTERS, "emboss"]
    assert listed["median"]["parameters"][0].items() >= {"default": 1, "maximum": 7}.items()
    assert main(["filters"]) == 0
    text = capsys.readouterr().out
    assert all(f"  {name}: " in text for name in FILTERS)


def test_a_recipe_is_saved_with_frozen_levels_and_used(tmp_path):
    image, recipe = tmp_path / "in.tif", tmp_path / "r.toml"
    tifffile.imwrite(image, np.array([[10, 20, 90]], np.uint8))
    arguments = ["recipe", str(recipe), "-f", "otsu", "--freeze-on", str(image)]
    assert [main(arguments), main(arguments), main([*arguments, "--overwrite"])] == [0, 1, 0]
    process = tileloupe("bench", image, "--recipe", recipe, "-f", "clahe", "--json")
    report = json.loads(process.stdout)
    assert report["filters"] == ["otsu:level=20", "clahe:cells=8,limit=2"]
    assert {result.get("tiles", 1) for result in report["results"]} == {1}


def test_bench_of_a_users_kernel_claims_no_comparison_with_the_cpu():
    process = tileloupe("bench", "--tiles", "1", "--kernel", "examples/emboss.glsl", "--json")
    results = {result["strategy"]: result for result in json.loads(process.stdout)["results"]}
    assert "GPU kernel" in results["cpu"]["unavailable"]
    assert results["gl-batched"]["max_difference"] is None


def test_a_screenshot_never_replaces_its_input(tmp_path):
    (path := tmp_path / "a.png").write_bytes(b"kept")
    assert main([str(path), "--screenshot", str(path)]) == 2
    assert path.read_bytes() == b"kept"


def test_a_named_strategy_that_cannot_run_is_an_error(tmp_path):
    options = "--strategy", "cuda-batched", "--screenshot", "out.png"
    process = tileloupe(*options, cwd=tmp_path, CUDA_VISIBLE_DEVICES="")
    assert_one_line(process, 1, "cuda-batched is unavailable")
    assert not list(tmp_path.iterdir())


@posix_only("Windows always has a display")
def test_the_window_without_a_display():
    assert_one_line(tileloupe(**NO_DISPLAY), 1, "no display", "bench")


@posix_only("it switches off GLX")
def test_a_display_without_opengl():
    process = tileloupe(QT_XCB_GL_INTEGRATION="none")
    assert process.returncode == 1
    assert "no OpenGL 4.1 context" in process.stderr.splitlines()[-1]


@posix_only("on Windows, Qt first waits in a message box of its own")
def test_qt_that_cannot_start():
    assert_one_line(tileloupe(QT_QPA_PLATFORM="absent"), 1, "Qt cannot start", "absent")


CLOSE_WHILE_DECODING = """
import sys
from PySide6.QtCore import QTimer
from tileloupe import cli
from tileloupe.gui.application import application
from tileloupe.tiles.background import in_background
from tileloupe.tiles.image import open_image

def decode_for_ever():
    while True:
        open_image(sys.argv[1])

in_background(decode_for_ever)
app = application()
timer = QTimer(interval=300, timeout=app.closeAllWindows)
timer.start()
cli.run()
"""


def test_exit_neither_waits_for_a_decoder_nor_trips_over_it():
    process = run_python("-c", CLOSE_WHILE_DECODING, ROOT / "docs" / "images" / "compare.png")
    assert process.returncode == 0, process.stderr


def test_the_help_loads_no_numpy():
    code = (
        "import sys, tileloupe.cli as cli; cli.main(['--help']); sys.exit('numpy' in sys.modules)"
    )
    assert run_python("-c", code).returncode == 0
