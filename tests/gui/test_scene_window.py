import numpy as np
import pytest
from PySide6.QtCore import QEvent, QPointF, Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QApplication

from tests.gui.driving import action_named, array_of, idle_for, turn_wheel, wait_until
from tests.support import noise, run_python
from tileloupe.gui.scenes.scene_window import SceneWindow
from tileloupe.gui.session.comparison import Layout
from tileloupe.interop.scenes import SCENES


def now(window):
    wait_until(lambda: window.timeline.log.total)
    return array_of(window.canvas.grabFramebuffer())


@pytest.fixture
def open_scene(qtbot):
    def open_scene(name, route="auto"):
        window = SceneWindow(SCENES[name], route)
        qtbot.addWidget(window)
        window.canvas.setFixedSize(200, 150)
        window.show()
        now(window)
        return window

    return open_scene


@pytest.mark.parametrize("name", SCENES)
def test_a_scene_moves_holds_still_orbits_and_shows_its_buffers(open_scene, qtbot, name):
    window = open_scene(name)
    first = now(window)
    wait_until(lambda: (now(window) != first).any())
    window.timeline.continuous.trigger()
    still = now(window)
    idle_for(0.3)
    np.testing.assert_array_equal(now(window), still)
    left, plain = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    for kind, x in ((QEvent.Type.MouseButtonPress, 50), (QEvent.Type.MouseMove, 150)):
        QApplication.sendEvent(
            window.canvas, QMouseEvent(kind, QPointF(x, 9), QPointF(x, 9), left, left, plain)
        )
    turn_wheel(window.canvas, 9, 9, 2)
    assert (window.canvas.moment.yaw, window.canvas.moment.distance) == pytest.approx(
        (-0.3, 6 / 1.21)
    )
    pictures = [still]
    for index in range(window.shown.count()):
        window.shown.setCurrentIndex(index)
        pictures.append(now(window))
    assert len({each.tobytes() for each in pictures}) == 5
    assert min(each.std() for each in pictures) > 5
    if not window.canvas.runner.engine.devices.cuda:
        assert "numpy, the NumPy reference at reduced size" in window.status.text()


@pytest.mark.parametrize("rival", ["numpy", pytest.param("host", marks=pytest.mark.gpu)])
def test_two_routes_are_compared_in_one_view(open_scene, rival):
    window = open_scene("deferred")
    window.timeline.continuous.trigger()
    window.shown.setCurrentText("Result")
    alone = now(window)
    window.rival_menu.choices[rival].trigger()
    wait_until(lambda: window.overlay.badge.text().startswith(("identical", "within tolerance")))
    assert window.overlay.labels[1].text().startswith(f"B: {rival}, ")
    assert np.abs(now(window).astype(int) - alone).max() <= 1
    window.canvas.change(versus_layout=Layout.SIDE_BY_SIDE)
    assert np.abs(np.subtract(*np.hsplit(now(window).astype(int), 2))).max() <= 1


def test_the_race_and_the_lab_run_from_the_window(open_scene):
    window = open_scene("deferred")
    window.timeline.race.trigger()
    raced = set(window.canvas.runner.race.frames)
    wait_until(lambda: not window.canvas.runner.race)
    assert window.timeline.log.summaries().keys() == raced
    window.chart_dock.run_lab()
    wait_until(lambda: window.chart_dock.lab.report)
    assert {result.strategy for result in window.chart_dock.lab.report.measured} == raced
    assert "The scene deferred, 1920x1080" in window.chart_dock.lab.verdict.toPlainText()


def test_a_race_starts_over_when_the_window_is_resized(open_scene):
    window = open_scene("deferred")
    window.timeline.race.trigger()
    wait_until(lambda: window.canvas.runner.race)
    first = window.canvas.runner.race
    window.canvas.setFixedSize(220, 160)
    wait_until(lambda: window.canvas.runner.race is not first)
    assert not first.is_finished, "it was left unfinished"


def test_the_menu_opens_one_scene_at_a_time(show, qtbot):
    window = show(noise(9, 9))
    qtbot.keyClick(window.canvas, Qt.Key.Key_F5)
    first = window.lab.scene_window.canvas
    wait_until(lambda: first.runner)
    action_named(window, "Scene: reflections").trigger()
    assert first.runner is None
    assert window.lab.scene_window.windowTitle() == "reflections - tileloupe"
    now(window.lab.scene_window)


def test_the_command_line_shows_a_scene(tmp_path):
    process = run_python(
        "-m",
        "tileloupe",
        "--scene",
        "volume",
        "--race",
        "--versus",
        "numpy",
        "--screenshot",
        tmp_path / "a.png",
    )
    assert (process.returncode, process.stderr) == (0, "")
    assert "The scene volume" in process.stdout
    assert (tmp_path / "a.png").stat().st_size > 30_000
