"""The keys and clicks of napari, Fiji and tev, and what must never move or mislead."""

import numpy as np
import pytest
import tifffile
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QAccessible, QContextMenuEvent, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QComboBox, QDockWidget, QToolBar, QWidget

from tests.gui.driving import action_named, hover, press, settle, show_image, wait_until
from tests.support import ROOT, noise
from tileloupe.gui.notice import Tone
from tileloupe.kernels.chain.syntax import parse_chain
from tileloupe.kernels.export.options import Options
from tileloupe.tiles.source import ArraySource

CTRL = Qt.KeyboardModifier.ControlModifier


@pytest.fixture
def stacks(tmp_path):
    for name in "ab":
        frames = noise(6 * 40, 50, 1, "uint16").reshape(6, 40, 50)
        tifffile.imwrite(tmp_path / f"{name}.tif", frames, imagej=True, metadata={"axes": "ZYX"})
    return tmp_path / "a.tif"


def on_window(window, x, y):
    """Where a point of the image is."""
    canvas = window.canvas
    place = canvas.on_screen(x, y, canvas.status.value.areas[0]) + QPointF(canvas.pos())
    return place.x(), place.y()


def test_the_arrow_keys_go_through_frames_and_files_or_move_a_region(show, stacks):
    window = show(stacks)
    press(window, "Right", "Right", "Left")
    assert window.store.session.shown.position == 1
    press(window, "Down")
    assert window.store.session.cursor.source.name == "b.tif"
    before = on_window(window, 0, 0)
    press(window, "Shift+Right")
    assert on_window(window, 0, 0)[0] < before[0]
    window.regions.add((5, 5), (9, 9), is_line=False)
    press(window, "Right", "Right", "Up")
    assert window.regions.regions.selected.box == (7, 4, 5, 5)
    press(window, "Ctrl+Z")
    assert window.regions.regions.selected.box == (5, 5, 5, 5)


def test_ctrl_and_the_wheel_go_through_a_stack_by_whole_notches(show, stacks):
    window, point = show(stacks), QPointF(20, 20)
    zoom = window.canvas.camera.zoom
    for angle in (-240, -60, -60, -30):
        turn = QPoint(), QPoint(0, angle), Qt.MouseButton.NoButton, CTRL
        event = QWheelEvent(point, point, *turn, Qt.ScrollPhase.NoScrollPhase, False)
        QApplication.sendEvent(window.canvas, event)
    assert (window.store.session.shown.position, window.canvas.camera.zoom) == (3, zoom)


def test_a_double_click_zooms_on_its_point_and_a_right_click_copies_its_pixel(show, qapp):
    window = show(np.arange(2000, dtype=np.uint16).reshape(40, 50), size=(500, 400))
    canvas, place = window.canvas, QPoint(105, 75)
    for modifier, zoom in ((Qt.KeyboardModifier.NoModifier, 20), (Qt.Modifier.ALT, 10)):
        QTest.mouseDClick(
            canvas, Qt.MouseButton.LeftButton, Qt.KeyboardModifier(modifier.value), place
        )
        assert canvas.camera.zoom == zoom
        assert canvas.camera.viewport.image_point(105, 75) == pytest.approx((10.5, 7.5))
    hover(canvas, 105, 75)
    settle(window)
    QApplication.sendEvent(canvas, QContextMenuEvent(QContextMenuEvent.Reason.Mouse, place, place))
    assert window.canvas_menu.isVisible()
    window.canvas_menu.copy_pixel.trigger()
    window.canvas_menu.close()
    assert qapp.clipboard().text() == "x 10, y 7: source 360"


@pytest.mark.parametrize("is_fitted", [True, False])
def test_no_dock_bar_or_banner_moves_the_picture(show, is_fitted):
    window = show(noise(300, 400, 1))
    press(window, "F" if is_fitted else "1")
    view, places = window.store.session.view, [on_window(window, at, at) for at in (0, 100)]
    keys = "F2", "F4", "Ctrl+I"
    changes = [lambda key=key: press(window, key) for key in keys]
    changes.append(lambda: window.notice.report("words"))
    changes.append(lambda: window.chain_dock.propose(parse_chain(["convert:uint16"])))
    changes.append(lambda: window.chain_dock.propose(()))
    for change in (*changes, *changes[:3]):
        change()
        settle(window)
        np.testing.assert_allclose(
            [on_window(window, at, at) for at in (0, 100)], places, atol=1e-6
        )
    assert bool(window.store.session.view.centre) == bool(view.centre)


def test_a_picture_that_takes_one_frame_is_held_too(show):
    window = show(noise(30, 40, 1))
    show_image(window, ArraySource(noise(60, 80, 1)))
    settle(window)
    place = on_window(window, 50, 50)
    press(window, "F2")
    assert on_window(window, 50, 50) == pytest.approx(place)


def test_success_warning_and_error_look_different_and_a_success_goes(show, tmp_path):
    window, looks = show(noise(20, 30, 4)), {}
    notice, exporter = window.notice, window.exports.exporter
    notice._expiry.setInterval(1)
    endings = {"no/a.png": Tone.ERROR, "a.jpg": Tone.WARNING, "a.png": Tone.SUCCESS}
    exporter.ended.connect(lambda: looks.update({notice.tone: notice.grab().toImage()}))
    for name, tone in endings.items():
        (tmp_path / "no").touch()
        exporter.start(window.store.session.cursor.stack, (), tmp_path / name, Options("cpu"))
        wait_until(lambda tone=tone: tone in looks)
    assert len({each.pixel(5, each.height() // 2) for each in looks.values()}) == 3
    wait_until(lambda: not notice.text)


def test_a_mask_is_not_clipped(show):
    window = show(noise(40, 50, 1), "linear:gain=4")
    press(window, "F3")
    assert window.display_dock.warning.isVisible()
    window.chain_dock.propose(parse_chain(["threshold"]))
    settle(window)
    assert not window.display_dock.warning.isVisible()


def test_the_probe_shows_every_number_of_twelve_channels(show):
    window = show(np.full((20, 20, 12), 54321, np.uint16), "invert")
    hover(window.canvas, window.canvas.width() / 2, window.canvas.height() / 2)
    settle(window)
    plate = window.status_bar.probe.overflow
    assert (plate.text().count("54321"), plate.text().count("11214")) == (12, 12)
    assert window.rect().contains(plate.geometry())
    assert plate.height() >= plate.heightForWidth(plate.width())
    hover(window.canvas, 1, 1)
    assert plate.isHidden()


def test_whatever_takes_the_focus_has_a_name(show, stacks):
    window = show(stacks, "levels", "curves", "convolve", "otsu")
    for dock in window.findChildren(QDockWidget):
        dock.show()
    settle(window)
    unnamed = []
    for widget in window.findChildren(QWidget):
        is_stop = widget.focusPolicy() & Qt.FocusPolicy.TabFocus and not widget.focusProxy()
        is_stop = is_stop and widget.window() is window and not widget.isHidden()
        face = QAccessible.queryAccessibleInterface(widget)
        # A combo box would give its choice as its name.
        name = "" if isinstance(widget, QComboBox) else face.text(QAccessible.Text.Name).strip()
        if is_stop and not (name or widget.accessibleName() or face.relations()):
            unnamed.append(
                (
                    type(widget),
                    type(widget.parent()),
                    type(widget.parent().parent()),
                    widget.toolTip(),
                )
            )
    assert not unnamed, "\n".join(map(str, unnamed))


def test_enter_in_a_field_gives_the_keys_back_to_the_picture(show, stacks, qtbot):
    window = show(stacks)
    for field, text in (
        (window.chain_dock.picker.field, "invert"),
        (window.image_bar.limits.low, "1"),
    ):
        field.setFocus()
        field.selectAll()
        qtbot.keyClicks(field, text)
        qtbot.keyClick(field, Qt.Key.Key_Return)
        assert window.focusWidget() is window.canvas


def test_nothing_acts_on_the_picture_behind_the_lab(show, stacks, tmp_path):
    window = show(stacks)
    window.chain_dock.propose(parse_chain(["invert"]))
    window.playback.play.setChecked(True)
    window.notice.report("old words")
    window.open([ROOT / "tests/released/report.json"])
    assert window.lab.page.reports.shown[-1].name == "report.json"
    assert not window.playback.play.isChecked()
    assert (window.notice.text, window.image_bar.isVisible()) == ("", False)
    window.canvas.setFocus()
    assert window.focusWidget() is window.lab.page.tabs
    press(window, "Ctrl+Z")
    assert len(window.store.session.chain) == 1
    window.browser.opener.open(stacks, follows_on=True)  # As when the file changes.
    settle(window)
    assert window.lab.toggle.isChecked()
    window.lab.close()
    press(window, "Ctrl+Z")
    assert (window.store.session.chain, window.image_bar.isVisible()) == ((), True)


def test_the_lab_gives_back_the_start_screen_and_the_users_strategy(show):
    window = show(noise(20, 30))
    window.start_screen.show()
    window.lab.open()
    assert window.start_screen.isHidden()
    window.lab.close()
    assert window.start_screen.isVisible()
    window.lab.open().ab_asked.emit("gl-batched", "gl-per-tile")
    wait_until(lambda: window.canvas.status.value.rival_strategy)
    assert (window.store.session.strategy, window.start_screen.isHidden()) == ("gl-batched", True)
    press(window, "Shift+B")
    assert window.store.session.strategy == "auto"


def test_a_small_screen_holds_the_toolbar_and_a_reset_layout(show, stacks, tmp_path):
    for number in range(3):
        (tmp_path / f"x{number}.tif").write_bytes(stacks.read_bytes())
    window = show(tmp_path / "x1.tif", "invert")
    window.resize(1366, 730)
    press(window, "B", "D", "F4", "F9", "F8")
    tools = window.findChild(QToolBar, "Tools")
    assert tools.sizeHint().width() <= 1366
    action_named(window, "Reset the layout").trigger()
    settle(window)
    assert window.width() == 1366


def test_saving_work_on_an_image_with_no_file_says_that_the_image_is_not_in_it(show, tmp_path):
    window = show(noise(20, 30), "invert")
    window.workspaces.save(tmp_path / "a.toml")
    assert "a.toml does not hold the image" in window.notice.text


def test_a_fitted_picture_comes_back_from_the_lab_fitted_to_its_room(show):
    window = show(noise(300, 400))
    window.lab.open()
    window.resize(1100, 700)
    settle(window)
    window.lab.close()
    settle(window)
    canvas = window.canvas
    assert canvas.camera.zoom == min(canvas.width() / 400, canvas.height() / 300)
    assert canvas.camera.centre == (200, 150)
