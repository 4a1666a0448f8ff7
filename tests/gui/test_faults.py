import os
import signal
import subprocess
import sys
import time
from itertools import count

import numpy as np
import platformdirs
import pytest
import tifffile
from cuda.bindings import driver as bindings

from benchmarks.slides import write_sharing_tiles
from tests.fake_driver import FakeDriver, Recorder
from tests.gui.driving import picture, press, wait_until
from tests.support import ROOT, assert_agrees, noise, run_python
from tileloupe.gui.pipeline.scheduler import TileScheduler
from tileloupe.kernels.chain.syntax import parse_chain
from tileloupe.kernels.cuda.driver import Driver
from tileloupe.kernels.errors import OutOfMemoryError
from tileloupe.kernels.export.options import Options
from tileloupe.kernels.gl import api as gl_api
from tileloupe.tiles import pyramid_source
from tileloupe.tiles.background import in_background

SIZE = (150, 100)
PIXELS = noise(400, 600)


def listen(window):
    told = []
    window.notice.reported.connect(told.append)
    return told


@pytest.fixture
def textures(monkeypatch):
    """`fails` decides, for each GL allocation in turn, whether memory has run out."""

    class Textures:
        fails = staticmethod(lambda _doing: False)

    def check_errors(doing):
        if doing.startswith("allocating") and Textures.fails(doing):
            raise OutOfMemoryError(f"OpenGL ran out of memory while {doing}")

    monkeypatch.setattr(gl_api, "check_errors", check_errors)
    return Textures


def show_anew(window):
    """It allocates sources, scratch, results and halvings."""
    window.canvas.makeCurrent()
    window.canvas.pane.scheduler.release()
    window.canvas.pane.budget.recover()
    window.canvas.refresh()
    return picture(window)


def test_memory_may_run_out_at_any_gl_allocation(show, textures, strategy_name):
    window = show(PIXELS, "gaussian", strategy=strategy_name, size=SIZE)
    expected, told = picture(window), listen(window)
    for nth in count():
        turns = count()
        textures.fails = lambda _doing, turns=turns, nth=nth: next(turns) == nth
        assert_agrees(show_anew(window), expected)
        if next(turns) <= nth:
            break
        assert "Memory is short" in told.pop()
    assert nth > 2
    assert not told


@pytest.mark.gpu
@pytest.mark.parametrize("call", ["cuMemAlloc", "cuGraphicsGLRegisterImage", "cuSurfObjectCreate"])
def test_memory_may_run_out_at_any_cuda_allocation(show, call):
    class Scarce:
        turns, nth = count(), -1

        def __getattr__(self, name):
            if name == call and next(self.turns) == self.nth:
                return lambda *_: (bindings.CUresult(2),)
            return getattr(bindings, name)

    window = show(PIXELS, "gaussian", "sobel", api=(api := Scarce()), size=SIZE)
    expected, told = picture(window), listen(window)
    for api.nth in count():
        api.turns = count()
        assert_agrees(show_anew(window), expected)
        if next(api.turns) <= api.nth:
            break
        assert "Memory is short" in told.pop()
    assert (api.nth > 0, window.canvas.pane.shown.name) == (True, "cuda-atlas")


def test_with_no_memory_for_cuda_the_next_strategy_takes_over(show, without_cuda):
    window = show(PIXELS, api=Recorder(FakeDriver(), cuMemAlloc=2), size=(600, 400))
    np.testing.assert_array_equal(picture(window), PIXELS)
    assert "OUT_OF_MEMORY" in window.notice.text
    assert window.canvas.pane.shown.name == without_cuda


def test_with_little_memory_the_view_shrinks_to_a_marked_preview(show, textures):
    window = show(noise(2048, 2048), strategy="gl-batched", size=SIZE)
    textures.fails = lambda doing: "2048x2048" in doing
    assert show_anew(window).std() > 10
    assert "GPU budget" in window.overlays.preview_mark.text()


def test_with_no_memory_for_a_second_pane_the_first_stays(show, textures):
    window = show(PIXELS, size=(600, 400))
    textures.fails = lambda _doing: True
    press(window, "B")
    assert "comparison cannot be shown" in window.notice.text
    np.testing.assert_array_equal(picture(window), PIXELS)


def test_an_export_whose_gpu_gives_out_is_made_on_the_cpu(show, tmp_path, monkeypatch):
    from tileloupe.kernels import cpu
    from tileloupe.kernels.evaluate import backends

    class Failing(cpu.CpuEvaluator):
        name, is_on_gpu = "cuda", True

        def evaluate_group(self, job):
            raise OutOfMemoryError("out of memory")

    monkeypatch.setattr(backends, "choose_evaluator", lambda *_: Failing())
    window = show(PIXELS)
    window.exports.exporter.start(
        window.store.session.cursor.stack, parse_chain(["invert"]), tmp_path / "a.tif", Options()
    )
    wait_until(lambda: "cuda failed, so the cpu backend made it" in window.notice.text)
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "a.tif"), 255 - PIXELS)


@pytest.mark.parametrize(
    ("strategy", "call", "code"),
    [
        ("auto", "cuGraphicsUnmapResources", 700),
        ("auto", "cuStreamSynchronize", 710),
        ("cuda-batched", "cuStreamSynchronize", 700),
    ],
)
def test_after_a_sticky_error_no_cuda_call_is_made_and_gl_takes_over(show, strategy, call, code):
    api = Recorder(FakeDriver())
    window = show(PIXELS, strategy=strategy, api=api, size=(600, 400))
    told = listen(window)
    api.failures = {call: code}
    window.chain_dock.propose(parse_chain(["invert"]))
    np.testing.assert_array_equal(picture(window), 255 - PIXELS)
    assert window.lab.strategies.menu.choices["auto"].isChecked()
    assert not window.lab.strategies.menu.choices["cuda-host"].isEnabled()
    window.close()
    assert len(told) == 1
    assert "restart" in told[0]
    assert api.calls[-1] == call


def test_a_fault_is_told_and_the_work_is_saved_before_gl_is_touched(show, monkeypatch, capsys):
    api, seen = Recorder(FakeDriver()), []
    window = show(PIXELS, api=api, size=SIZE, remembers=True)
    release = TileScheduler.release

    def note_and_release(scheduler):
        saved = [
            path.read_text() for path in platformdirs.user_state_path("tileloupe").rglob("*.toml")
        ]
        seen.append((capsys.readouterr().err, "".join(saved)))
        release(scheduler)

    monkeypatch.setattr(TileScheduler, "release", note_and_release)
    api.failures = {"cuStreamSynchronize": 700}
    window.chain_dock.propose(parse_chain(["invert"]))
    wait_until(lambda: seen)
    assert "ILLEGAL_ADDRESS" in seen[0][0]
    assert "invert" in seen[0][1]


def test_a_fault_in_another_thread_is_told_once_and_cuda_is_given_up(show, capsys):
    api = Recorder(FakeDriver())
    window = show(PIXELS, strategy="gl-batched", api=api, size=SIZE)
    api.failures = {"cuCtxSynchronize": 700}
    assert in_background(lambda: Driver(api).call("cuCtxSynchronize")).exception()
    wait_until(lambda: "CUDA has stopped" in window.notice.text)
    assert not window.lab.strategies.menu.choices["cuda-atlas"].isEnabled()
    assert capsys.readouterr().err.count("CUDA has stopped") == 1


@pytest.mark.gpu
@pytest.mark.parametrize("strategy", ["auto", "cuda-batched"])
def test_gl_takes_over_from_the_real_driver_when_a_map_is_said_to_fail(
    show, strategy, without_cuda
):
    """The code is made up and nothing stays mapped, so the GPU itself is unharmed."""
    api = Recorder(bindings)
    window = show(PIXELS, strategy=strategy, api=api, size=(600, 400))
    told, api.failures = listen(window), {"cuGraphicsMapResources": 700}
    window.chain_dock.propose(parse_chain(["invert"]))
    np.testing.assert_array_equal(picture(window), 255 - PIXELS)
    assert (window.canvas.pane.shown.name, len(told)) == (without_cuda, 1)


REAL_FAULT = """
import sys
import numpy as np
from tests.gui.driving import open_window, picture, press, settle
from tests.support import noise
from tileloupe.gui.application import application
from tileloupe.kernels.cuda import backend
from tileloupe.kernels.chain.syntax import parse_chain
application()
pixels, told = noise(400, 600), []
strategy, *keys = sys.argv[1:]
window = open_window(pixels, "gaussian", strategy=strategy, size=(600, 400))
window.regions.add((10, 10), (19, 19), False)
press(window, *keys)
window.notice.reported.connect(told.append)
packed = backend._packed_plane
backend._packed_plane = lambda _address, *rest: packed(0x100, *rest)
window.chain_dock.propose(parse_chain(["invert"]))
edge = 300 * ("B" in keys)
wiped = np.hstack([pixels[:, :edge], 255 - pixels[:, edge:]])
np.testing.assert_array_equal(picture(window), wiped, err_msg=str(told))
if "F4" not in keys:
    press(window, "F4")
mean = window.measure_dock.measured[0].figures[0].mean
np.testing.assert_allclose(mean, (255 - pixels[10:20, 10:20, 0]).mean())
print(window.canvas.pane.shown.name, *set(told), sep="\\n")
window.close()
"""


@pytest.mark.gpu
@pytest.mark.parametrize(
    "words", ["auto", "cuda-batched F4 B"], ids=["while mapped", "while measuring and comparing"]
)
def test_a_real_illegal_access_costs_one_message_and_no_work(words, request, without_cuda):
    if not request.config.getoption("--fault-the-gpu"):
        pytest.skip("it can stall OpenGL for the whole machine; see docs/architecture.md")
    process = run_python("-c", REAL_FAULT, *words.split())
    assert process.returncode == 0, process.stderr
    shown, message = process.stdout.splitlines()
    assert (shown, len(process.stderr.splitlines())) == (without_cuda, 1)
    assert "ILLEGAL_ADDRESS" in message


@pytest.mark.parametrize("suffix", [".tif", ".npy"])
@pytest.mark.parametrize("fate", ["vanishes", "is cut short"])
def test_a_file_that_goes_while_open_is_reported_and_shown_again_once_back(
    show, tmp_path, suffix, fate
):
    path, pixels = tmp_path / f"a{suffix}", noise(1500, 1500) | 128

    def save():
        np.save(path, pixels) if suffix == ".npy" else tifffile.imwrite(
            path, pixels, tile=(256, 256)
        )

    save()
    window = show(path, "invert", size=SIZE)
    window.store.session.cursor.file.cache.clear()
    path.unlink() if fate == "vanishes" else os.truncate(path, 5000)
    told = listen(window)
    show_anew(window)
    wait_until(lambda: told)
    assert path.name in told[0]
    save()
    wait_until(lambda: not window.canvas.source.damage_at(0))
    assert picture(window)[10:90, 40:110].max() < 128


def test_a_full_disk_fails_an_export_a_save_and_the_autosave_and_loses_nothing(
    show, tmp_path, monkeypatch
):
    window = show(PIXELS, "invert", remembers=True)
    told = listen(window)
    (tmp_path / "w.toml").write_text("earlier")

    def fsync(_descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    window.regions.add((1, 1), (5, 5), False)
    window.workspaces.save(tmp_path / "w.toml")
    window.exports.exporter.start(
        window.store.session.cursor.stack, (), tmp_path / "a.tif", Options()
    )
    wait_until(lambda: len(told) == 3)
    assert all("No space left" in text for text in told)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("w.toml", "earlier")]
    assert window.isWindowModified()


def test_the_window_works_with_no_folder_to_write_to(show, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    for kind in ("CACHE", "CONFIG", "STATE"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(tmp_path / "file" / "below"))
    monkeypatch.setenv("WIN_PD_OVERRIDE_LOCAL_APPDATA", str(tmp_path / "file" / "below"))
    monkeypatch.setattr(pyramid_source, "_SMALL_PIXELS", 0)
    tifffile.imwrite(tmp_path / "a.tif", np.full((3000, 3000), 55, np.uint8), tile=(256, 256))
    window = show(tmp_path / "a.tif", size=SIZE, remembers=True)
    wait_until(lambda: "not kept for next time" in window.notice.text)
    window.chain_dock.propose(parse_chain(["invert"]))
    wait_until(lambda: "not safe from a crash" in window.notice.text)
    assert picture(window)[50, 75, 0] == 200


# It says when it is in the middle of the work, and then closes or waits for Ctrl+C.
BUSY = """
import atexit, signal, sys, threading
atexit.register(lambda: [print(t, file=sys.stderr) for t in threading.enumerate() if t.daemon])
from pathlib import Path
from PySide6.QtCore import QTimer
from tileloupe.cli import run
from tileloupe.gui.window import MainWindow
from tileloupe.kernels.export.options import Options
doing, ending, path = sys.argv[1:]
shown = MainWindow.show
def show(window):
    def look():
        if doing == "exporting" and not window.exports.exporter.is_busy:
            output = Path(path).with_name("out.tif")
            window.exports.exporter.start(window.store.session.cursor.file, (), output, Options())
        is_midway = {
            "loading": window.status_bar.pyramid.bar.value() > 0,
            "racing": doing == "racing" and window.lab.page.headlines.progress.value() > 0,
            "exporting": window.status_bar.export.bar.value() > 0,
        }
        if not is_midway[doing]:
            return QTimer.singleShot(10, look)
        print("midway", flush=True)
        if ending == "close":
            window.close()
        elif sys.platform == "win32":  # As its console does it: in a thread of its own.
            threading.Timer(0.1, signal.raise_signal, [signal.SIGINT]).start()
    shown(window)
    QTimer.singleShot(0, look)
MainWindow.show = show
if ending == "python":
    import tileloupe
    try:
        tileloupe.show(path)
    except KeyboardInterrupt:
        sys.exit(130)
sys.argv[1:] = ["--race"] if doing == "racing" else [path]
run()
"""
INTERRUPTED = -signal.SIGINT if sys.platform == "linux" else 130


@pytest.mark.parametrize(
    ("doing", "ending", "status"),
    [
        *((doing, "close", 0) for doing in ("loading", "racing", "exporting")),
        *((doing, "interrupt", INTERRUPTED) for doing in ("loading", "racing", "exporting")),
        ("loading", "python", 130),
        ("exporting", "python", 130),
    ],
)
def test_the_window_goes_at_once_in_the_middle_of_anything(tmp_path, doing, ending, status):
    (folder := tmp_path / "images").mkdir()
    path = write_sharing_tiles(folder / "in.tif", 30_000, has_pyramid=False)
    variables = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    words = sys.executable, "-c", BUSY, doing, ending, path
    with subprocess.Popen(words, cwd=ROOT, env=variables, **pipes) as process:
        assert process.stdout.readline() == "midway\n"
        start = time.monotonic()
        if ending != "close" and sys.platform != "win32":
            process.send_signal(signal.SIGINT)
        try:
            # Far less than the work would take. How much less is for the benchmarks.
            _, errors = process.communicate(timeout=10)
        finally:
            process.kill()
    print(f"{doing}, {ending}: gone in {time.monotonic() - start:.2f} s")
    assert (process.returncode, errors) == (status, "")
    assert [each.name for each in folder.iterdir()] == ["in.tif"]
