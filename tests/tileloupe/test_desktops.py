"""What differs between Linux, Windows and macOS, and between X11 and Wayland."""

import os
import shutil
import subprocess
import sys
from pathlib import PureWindowsPath

import numpy as np
import pytest
import tifffile
from PIL import Image

import tileloupe
from benchmarks.slides import write_sharing_tiles
from tests.gui.driving import wait_until
from tests.support import ROOT, noise, run_python, whole
from tileloupe.cli import main
from tileloupe.kernels.export import naming

PIXELS = noise(40, 50)
INTERRUPTED = """
import _thread, threading
from tileloupe.cli import run
from tileloupe.commands.progress import BatchReport
def advance(*_):
    BatchReport.advance = lambda *_: None
    _thread.interrupt_main()  # As Windows does it: the flag is set, and no wait is ended.
BatchReport.advance = advance
run()
"""


def test_the_doctor_finds_opengl_and_a_users_kernel_is_exported(tmp_path):
    assert "No strategy can run" not in run_python("-m", "tileloupe", "doctor").stdout
    (tmp_path / "half.glsl").write_text("vec4 apply(vec4 v) { return floor(v / 2.0); }")
    tifffile.imwrite(tmp_path / "a.tif", PIXELS)
    words = "run", "a.tif", "-o", "b.tif", "--kernel", "half.glsl", "--backend", "gl"
    process = run_python("-m", "tileloupe", *words, cwd=tmp_path)
    assert process.returncode == 0, process.stderr
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "b.tif"), PIXELS // 2)


def test_ctrl_c_stops_a_run_and_leaves_nothing(tmp_path):
    write_sharing_tiles(tmp_path / "in.tif", 40_000, has_pyramid=False)
    words = "run", "in.tif", "-o", "out.tif", "--backend", "cpu"
    assert run_python("-c", INTERRUPTED, *words, cwd=tmp_path).returncode == 130
    assert [each.name for each in tmp_path.iterdir()] == ["in.tif"]


LEFT_WHILE_WRITING = """
import os, threading, time
from pathlib import Path
from tileloupe.tiles import atomic
def write():
    with atomic.atomic_folder(Path("a.zarr")) as folder, (folder / "chunk").open("wb"):
        is_open.set()
        time.sleep(0.2)
        raise SystemExit
is_open = threading.Event()
threading.Thread(target=write).start()
is_open.wait()
atomic.remove_unfinished()
os._exit(0)
"""


def test_an_exit_leaves_no_file_that_a_writer_still_had_open(tmp_path):
    process = run_python("-c", LEFT_WHILE_WRITING, cwd=tmp_path)
    assert (process.returncode, list(tmp_path.iterdir())) == (0, []), process.stderr


def test_an_open_tiff_and_a_calibration_file_can_be_replaced(tmp_path):
    path, new = tmp_path / "a.tif", tmp_path / "new.tif"
    tifffile.imwrite(path, PIXELS, compression="zlib")
    tifffile.imwrite(new, ~PIXELS)
    with tileloupe.open(path) as image:
        whole(image)
        tileloupe.process(PIXELS, f"flat-field:flat='{path.as_posix()}'", "cpu")
        new.replace(path)
    np.testing.assert_array_equal(whole(tileloupe.open(path)), ~PIXELS)


def test_inputs_on_two_drives_go_into_a_folder_for_each():
    places = "C:/scans/a.tif", "//server/share/scans/a.tif"
    names = [naming._below(None, PureWindowsPath(each)).parts for each in places]
    assert names == [("C", "scans", "a.tif"), ("server share", "scans", "a.tif")]


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows has drives")
def test_a_batch_takes_inputs_from_two_drives(tmp_path):
    Image.fromarray(PIXELS).save(tmp_path / "a.png")
    inputs = tmp_path / "a.png", ROOT / "docs/images/controls.png"
    assert not main(["run", *map(str, inputs), "-o", str(tmp_path / "out"), "--backend", "cpu"])
    assert sorted(each.name for each in tmp_path.glob("out/**/*.png")) == ["a.png", "controls.png"]


def test_a_japanese_name_goes_through_a_pipe_that_has_a_western_code_page(tmp_path):
    Image.fromarray(PIXELS).save(tmp_path / "細胞.png")
    words = "-m", "tileloupe", "info", "細胞.png"
    process = run_python(*words, cwd=tmp_path, PYTHONIOENCODING="cp1252")
    assert (process.returncode, process.stderr) == (0, "")
    assert process.stdout.startswith(("細胞.png", r"\u7d30\u80de.png"))


def test_the_window_expands_a_pattern_that_the_shell_has_not(tmp_path):
    Image.new("RGB", (50, 40), (200, 10, 90)).save(tmp_path / "a.png")
    process = run_python("-m", "tileloupe", "*.png", "--screenshot", "s.jpg", cwd=tmp_path)
    assert process.returncode == 0, process.stderr
    shot = Image.open(tmp_path / "s.jpg")
    np.testing.assert_allclose(
        shot.getpixel((shot.width // 3, shot.height // 2)), (200, 10, 90), atol=4
    )


@pytest.mark.skipif(not shutil.which("weston"), reason="it needs the Wayland compositor weston")
@pytest.mark.parametrize("scale", ["1", "1.25"])
def test_the_window_shows_the_right_picture_under_wayland(tmp_path_factory, scale):
    folder = tmp_path_factory.mktemp("w")  # A socket's path must be short.
    folder.chmod(0o700)
    Image.new("RGB", (50, 40), (200, 10, 90)).save(folder / "a.png")
    variables = {"XDG_RUNTIME_DIR": str(folder), "WAYLAND_DISPLAY": "w", "QT_SCALE_FACTOR": scale}
    command = "weston", "--backend=headless-backend.so", "--use-gl", "--socket=w", "--no-config"
    with subprocess.Popen(command, env=os.environ | variables, stderr=subprocess.DEVNULL) as weston:
        try:
            wait_until((folder / "w").exists)
            words = "-m", "tileloupe", "a.png", "-f", "invert", "--screenshot", "s.png"
            process = run_python(
                *words, cwd=folder, DISPLAY=None, QT_QPA_PLATFORM=None, **variables
            )
        finally:
            weston.terminate()
    assert process.returncode == 0, process.stderr
    shot = Image.open(folder / "s.png")
    assert shot.getpixel((shot.width // 3, shot.height // 2))[:3] == (55, 245, 165)
