import gc
import threading
import weakref

import numpy as np
import pytest
from PySide6.QtWidgets import QApplication, QWidget

import tileloupe
from tests.fake_driver import FakeDriver
from tests.gui.driving import array_of, hover, open_window, picture, wait_until
from tests.support import noise, run_python
from tileloupe.interop.api import handles as shared
from tileloupe.interop.scenes import SCENES
from tileloupe.kernels.cuda.driver import Driver
from tileloupe.kernels.cuda.memory import DeviceBuffer
from tileloupe.kernels.cuda.snapshot import Snapshot
from tileloupe.kernels.gl.texture import Texture
from tileloupe.tiles.source import Source

LIBRARIES = ["numpy", *(pytest.param(name, marks=pytest.mark.gpu) for name in ("cupy", "torch"))]


@pytest.fixture(params=LIBRARIES)
def convert(request):
    library = np if request.param == "numpy" else request.getfixturevalue(request.param)
    if request.param == "torch":
        return lambda array: library.from_numpy(np.ascontiguousarray(array)).cuda()
    return library.array


@pytest.fixture
def show(qtbot):
    viewers = []

    def show(*arguments, size=(70, 64), **options):
        viewers.append(viewer := tileloupe.show(*arguments, block=False, **options))
        viewer._window.canvas.setFixedSize(*size)
        return viewer, viewer._window

    yield show
    for viewer in viewers:
        viewer.close()


@pytest.mark.parametrize(
    ("order", "axes"), [((0, 1, 2), None), ((2, 0, 1), None), ((1, 2, 0), "WCH")]
)
def test_channels_may_be_first_or_last(show, convert, order, axes):
    pixels = noise(64, 70)
    _, window = show(convert(pixels.transpose(order)), "invert", axes=axes)
    np.testing.assert_array_equal(picture(window), 255 - pixels)
    hover(window.canvas, 5, 9)
    before, after = (", ".join(map(str, each[9, 5])) for each in (pixels, 255 - pixels))
    wait_until(
        lambda: window.status_bar.probe.text() == f"x 5, y 9: source {before}   result {after}"
    )
    window.lab.strategies.menu.choices["gl-batched"].trigger()
    np.testing.assert_array_equal(picture(window), 255 - pixels)


@pytest.mark.parametrize(
    ("shape", "axes", "cure"),
    [
        ((3, 9, 3), None, 'pass axes="CYX" or "YXC"'),
        ((9, 9), "CYX", "takes YX"),
        ((9,), None, "shaped"),
    ],
)
def test_doubt_about_the_axes_is_not_guessed_away(shape, axes, cure):
    with pytest.raises(tileloupe.TileloupeError, match=cure):
        tileloupe.show(np.zeros(shape), axes=axes, block=False)


def test_a_path_and_a_memory_map_and_then_another_shape(show, tmp_path):
    np.save(tmp_path / "a.npy", noise(64, 70))
    for image in (str(tmp_path / "a.npy"), np.load(tmp_path / "a.npy", mmap_mode="r")):
        viewer, window = show(image)
        np.testing.assert_array_equal(picture(window), noise(64, 70))
    viewer.update(np.ones((8, 8), bool))
    wait_until(lambda: (picture(window)[32, 35] == 255).all())


def test_frames_from_a_thread_never_tear_the_newest_wins_and_memory_stays_flat(
    show, convert, monkeypatch
):
    frame, seen, made = convert(np.zeros((600, 600), np.uint8)), set(), []
    viewer, window = show(frame, "gaussian:sigma=0.5", size=(300, 300))
    picture(window)
    stop = threading.Event()

    def produce():
        while not stop.wait(0.0005):
            frame[:] = (int(frame[0, 0]) + 1) % 200
            viewer.update(frame)
        frame[:] = 222
        viewer.update(frame)
        frame[:] = 0

    def watch(count):
        while len(seen) < count:
            QApplication.processEvents()
            (value,) = np.unique(array_of(window.canvas.grabFramebuffer()))
            seen.add(value)

    (thread := threading.Thread(target=produce)).start()
    try:
        watch(8)
        for kind in (Texture, DeviceBuffer):
            monkeypatch.setattr(kind, "__init__", counted(kind.__init__, made))
        watch(40)
    finally:
        stop.set()
        thread.join()
    wait_until(lambda: (picture(window) == 222).all())
    assert len(made) <= 3
    frames = [each for each in gc.get_objects() if Source in type(each).__mro__ and each.is_live]
    assert len([each for each in frames if each.stream_id is window.canvas.source.stream_id]) <= 4


def counted(function, calls):
    return lambda *arguments: calls.append(1) or function(*arguments)


@pytest.mark.gpu
def test_a_gpu_array_reaches_the_screen_without_the_host(show, cupy, monkeypatch):
    pixels = noise(64, 140)
    monkeypatch.setattr(Snapshot, "read", None)
    viewer, window = show(cupy.zeros((64, 70, 3), "u1"))
    viewer.update(cupy.asarray(pixels)[::-1, ::2])
    wait_until(lambda: (picture(window) == pixels[::-1, ::2]).all())


@pytest.mark.gpu
@pytest.mark.parametrize("convert", ["cupy", "torch"], indirect=True)
def test_a_slice_of_a_volume_is_copied_without_the_rest(show, convert):
    volume = noise(64, 70, 50)
    _, window = show(convert(volume)[:, :, 7])
    assert window.canvas.source.samples.steps[:2] == (70, 1)
    np.testing.assert_array_equal(picture(window)[..., 0], volume[..., 7])


SCRIPT = """
import sys, types
import numpy as np
from PySide6.QtCore import QTimer
import tileloupe
from tileloupe.gui.application import application

image = np.zeros((9, 9), "u1")
QTimer.singleShot(300, application(), application().closeAllWindows)
print(tileloupe.show(image).is_open)

shell = types.SimpleNamespace(active_eventloop=None, enable_gui=print)
sys.modules["IPython"] = types.SimpleNamespace(get_ipython=lambda: shell)
viewer = tileloupe.show(image)
pane = lambda: viewer._window.canvas.pane
while not (pane() and pane().source.revision > 3):  # Nothing but update() runs the window here.
    viewer.update(image)
print(viewer.is_open)
"""


def test_a_closed_and_dropped_viewer_gives_its_frames_back(qtbot, convert, monkeypatch):
    buffers, allocate = [], DeviceBuffer.__init__
    monkeypatch.setattr(
        DeviceBuffer, "__init__", lambda self, *rest: allocate(self, *rest) or buffers.append(self)
    )
    viewer = tileloupe.show(convert(noise(64, 70)), block=False)
    viewer.update(convert(noise(64, 70)))
    picture(viewer._window)
    frame = weakref.ref(viewer._window.canvas.source)
    assert bool(buffers) or not frame().is_on_gpu
    viewer.close()
    del viewer
    QApplication.processEvents()
    gc.collect()
    gc.collect()
    assert frame() is None
    assert not any(buffer.address for buffer in buffers)


def test_it_blocks_in_a_script_and_not_in_ipython_and_exits_cleanly():
    process = run_python("-c", SCRIPT)
    assert (process.returncode, process.stdout, process.stderr) == (0, "False\nqt\nTrue\n", "")


def test_the_canvas_is_embedded_in_another_window(qtbot, convert):
    host, pixels, failures = QWidget(), noise(64, 70), []
    qtbot.addWidget(host)
    view = tileloupe.ImageWidget(host)
    view.setFixedSize(70, 64)
    view.failed.connect(failures.append)
    view.set_image(convert(pixels))
    view.set_filters("invert")
    host.show()
    wait_until(lambda: np.array_equal(array_of(view.grab().toImage()), 255 - pixels))
    threading.Thread(target=view.set_frame, args=[convert(255 - pixels)]).start()
    wait_until(lambda: np.array_equal(array_of(view.grab().toImage()), pixels))
    texture = view._canvas.pane.visible[0].results.texture
    host.close()
    assert not texture.name
    host.show()
    wait_until(lambda: np.array_equal(array_of(view.grab().toImage()), pixels))
    view.set_filters("invert:channels=[7]")
    wait_until(lambda: failures)
    assert "channel" in failures[0]


EXAMPLE = """
import runpy
from PySide6.QtWidgets import QApplication, QWidget
from tests.fake_driver import FakeDriver
from tests.gui.driving import open_window, array_of, wait_until
QApplication.exec = lambda _: None
example = runpy.run_path("examples/embed_canvas.py")
spread = lambda: array_of(example["view"].grab().toImage())[300:316, 400:416].std()
wait_until(lambda: example["view"]._canvas.is_settled)
sharp = spread()
example["blur"].setValue(90)
wait_until(lambda: spread() != sharp)
"""


def test_the_embedding_example_runs_in_a_program_that_knows_nothing_of_gl():
    process = run_python("-c", EXAMPLE)
    assert (process.returncode, process.stderr) == (0, "")


def test_a_kernel_alone_is_the_chain_the_contrast_only_widens_and_a_thread_may_close(
    show, tmp_path
):
    (kernel := tmp_path / "half.glsl").write_text("vec4 apply(vec4 v) { return v * 0.5; }")
    ramp = np.tile(np.linspace(0, 1.8, 70, dtype=np.float32), (64, 1))
    viewer, window = show(ramp, kernels=kernel)
    assert picture(window)[0, -1, 0] in (229, 230)
    viewer.update(ramp / 9)
    wait_until(lambda: picture(window)[0, -1, 0] in (25, 26))
    assert window.display.display.ranges[0] == (0, 1)
    threading.Timer(0.05, viewer.close).start()
    viewer.wait()
    assert not viewer.is_open


def test_the_window_leaves_the_programs_own_gpu_current(qtbot, monkeypatch):
    driver = Driver(fake := FakeDriver())
    monkeypatch.setattr(shared, "started_driver", lambda: driver)
    fake.context = other_gpu = 7
    window = open_window(noise(9, 9), "invert", api=fake)
    assert (window.canvas.pane.shown.name, fake.context) == ("cuda-atlas", other_gpu)
    window.lab.show_scene(SCENES["deferred"])
    wait_until(lambda: window.lab.timeline.log.total)
    window.lab.page.set_scene("")
    window.lab.race.trigger()
    wait_until(lambda: window.lab.page.headlines.progress.value() > 0)
    assert fake.context == other_gpu
    window.close()
    assert fake.context == other_gpu
