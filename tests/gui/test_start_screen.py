"""The start screen, closing the image, pasting, and a launch that fails."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image
from PySide6.QtCore import QMimeData, QPoint, Qt, QTimer, QUrl
from PySide6.QtGui import QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QPushButton

from tests.gui.driving import (
    drag,
    picture,
    picture_on_screen,
    press,
    settle,
    turn_wheel,
    wait_until,
    with_overlays,
)
from tests.gui.test_background_work import qt_objects_left_to_the_collector
from tests.support import allowed_name, noise
from tileloupe.gui.start.failed_launch import explain_failed_launch
from tileloupe.gui.theme import DEFAULT_THEME, apply_theme
from tileloupe.kernels.filters import FILTERS
from tileloupe.kernels.presets import PRESETS
from tileloupe.tiles.source import ArraySource

SIZE = (300, 200)
GREEN = np.full((200, 300, 3), (0, 200, 0), np.uint8)
LEFT = Qt.MouseButton.LeftButton


@pytest.fixture(autouse=True)
def small_chart(monkeypatch):
    monkeypatch.setattr("tileloupe.gui.files.closer.chart_source", lambda: ArraySource(GREEN))


def offers(window, title):
    return [each for each in window.start_screen.page.buttons if each.accessibleName() == title]


def click(window, title, number=0):
    QTest.mouseClick(offers(window, title)[number], LEFT)
    settle(window)


def filter_names(window):
    return [step.filter.name for step in window.store.session.chain]


def test_it_hides_the_picture_from_eyes_mouse_and_keys_while_the_canvas_paints_on(show):
    window = show(GREEN)
    screen, canvas = window.start_screen, window.canvas
    assert not screen.isVisible()
    screen.show()
    window.resize(1366, 700)
    assert not (with_overlays(window) == GREEN[0, 0]).all(axis=2).any()
    assert window.windowHandle().title() == "tileloupe"
    assert not screen.verticalScrollBar().isVisible()
    assert not window.exports.export.isEnabled()

    try:
        apply_theme("light")
        assert picture_on_screen(window)[5, 5].tolist() == [255, 255, 255]
    finally:
        apply_theme(DEFAULT_THEME)
    settle(window)

    view, paints = window.store.session.view, []
    drag(screen.page, (5, 5), (60, 40))
    turn_wheel(screen.page, 5, 5, 2)
    assert window.store.session.view == view
    canvas.painted.connect(lambda *_: paints.append(1))
    canvas.update()
    wait_until(lambda: paints, 10)

    reached = []
    for _ in screen.page.buttons:
        reached.append(QApplication.focusWidget().accessibleName())
        QTest.keyClick(QApplication.focusWidget(), Qt.Key.Key_Tab)
    starts = ["Open…", "Open folder…", "Race the strategies", "Test chart", "Guide"]
    assert reached == [*starts, *PRESETS]
    for key in (Qt.Key.Key_Return, Qt.Key.Key_Space):
        screen.show()
        settle(window)
        offers(window, "Test chart")[0].setFocus()
        QTest.keyClick(QApplication.focusWidget(), key)
        assert (screen.isVisible(), canvas.hasFocus()) == (False, True)
    assert (with_overlays(window) == GREEN[0, 0]).all(axis=2).any()
    assert window.exports.export.isEnabled()

    screen.show()
    window.chain_dock.add(FILTERS["invert"])
    assert not screen.isVisible()
    screen.show()
    raced = []
    window.lab.race.triggered.disconnect()
    window.lab.race.triggered.connect(lambda: raced.append(window.lab.open()))
    click(window, "Race the strategies")
    assert (len(raced), screen.isVisible()) == (1, False)


def test_it_opens_files_folders_recent_files_and_presets(show, tmp_path, dialogs):
    name, window = allowed_name("<b>R&D.tif"), show(GREEN, remembers=True)
    tifffile.imwrite(tmp_path / name, noise(40, 60, 1, "uint16")[..., 0])
    (tmp_path / "bad.txt").write_text("words")
    screen = window.start_screen
    screen.show()
    for dialogs.picks in ([], [tmp_path / "bad.txt"]):
        click(window, "count-nuclei")
        assert (screen.isVisible(), filter_names(window)) == (True, [])
    assert "bad.txt" in window.notice.text
    with qt_objects_left_to_the_collector() as found:
        for title, dialogs.picks, has_preset in (
            ("Open…", [tmp_path / name], False),
            ("Open folder…", [tmp_path], False),
            (name, [], False),
            ("count-nuclei", [tmp_path / name], True),
        ):
            click(window, title)
            assert (screen.isVisible(), window.canvas.source.name) == (False, name)
            assert (
                window.store.session.counts_objects == ("li" in filter_names(window)) == has_preset
            )
            press(window, "Ctrl+W")
            assert screen.isVisible()
    assert found == []
    assert dialogs.folders[-1] == tmp_path


def test_closing_keeps_unsaved_work_or_else_refuses(show, tmp_path, monkeypatch):
    tifffile.imwrite(tmp_path / "a.tif", pixels := noise(200, 300))
    window = show(tmp_path / "a.tif", size=SIZE, remembers=True)
    with monkeypatch.context() as patch:
        patch.setattr(window.workspaces._autosaves, "_folder", tmp_path / "a.tif" / "no folder")
        window.chain_dock.add(FILTERS["invert"])
        window.regions.add((1, 2), (3, 4), False)
        press(window, "Ctrl+W")
        assert "stays open" in window.notice.text
        assert (window.start_screen.isVisible(), filter_names(window)) == (False, ["invert"])
    press(window, "Ctrl+W", "PgDown")
    assert window.start_screen.isVisible()
    assert (filter_names(window), window.regions.regions.items) == ([], ())
    assert not window.isWindowModified()
    click(window, "a.tif")
    np.testing.assert_array_equal(picture(window), 255 - pixels)
    assert window.regions.regions.items[0].end == (3, 4)
    assert (window.start_screen.isVisible(), window.isWindowModified()) == (False, True)


def test_pasting_opens_images_as_they_are_and_files_and_leaves_fields_their_text(show, tmp_path):
    window, clipboard = show(GREEN, size=SIZE, remembers=True), QApplication.clipboard()
    path = tmp_path / "a b.png"
    for pixels in (noise(7, 9, 1, "uint16"), noise(7, 9, 1), noise(7, 9, 4), noise(200, 300)):
        Image.fromarray(pixels.squeeze()).save(path)
        clipboard.setImage(QImage(str(path)))
        press(window, "Ctrl+V")
        source = window.canvas.source
        np.testing.assert_array_equal(source.read(0, 0, source.width, source.height), pixels)
    # It has no file to be opened from again.
    window.chain_dock.add(FILTERS["invert"])
    clipboard.setText("blur")
    press(window, "Ctrl+W", "Ctrl+V")
    assert "no image" in window.notice.text
    click(window, "Pasted image")
    np.testing.assert_array_equal(picture(window), 255 - pixels)

    tifffile.imwrite(tmp_path / "c.tif", GREEN)
    copied = QMimeData()
    copied.setUrls([QUrl.fromLocalFile(path), QUrl.fromLocalFile(tmp_path / "c.tif")])
    clipboard.setMimeData(copied)
    press(window, "Ctrl+V")
    assert (window.canvas.source.name, window.file_list.place_button.text()) == (
        "a b.png",
        "1 of 2",
    )
    clipboard.setText(str(tmp_path / "c.tif"))
    press(window, "Ctrl+F")
    QTest.keyClick(field := QApplication.focusWidget(), "v", Qt.KeyboardModifier.ControlModifier)
    settle(window)
    assert (field.text(), window.canvas.source.name) == (clipboard.text(), "a b.png")
    window.canvas.setFocus()
    press(window, "Ctrl+V")
    assert window.canvas.source.name == "c.tif"
    clipboard.clear()


@pytest.mark.parametrize(("button", "picked"), [("Close", []), ("Open another…", [Path("b.tif")])])
def test_a_failed_launch_says_why_and_offers_another_file(tmp_path, dialogs, button, picked):
    def read_and_click():
        box = QApplication.activeModalWidget()
        said.append((box.text(), box.textFormat()))
        buttons = {each.text().replace("&", ""): each for each in box.findChildren(QPushButton)}
        QTest.mouseClick(buttons[button], LEFT, pos=QPoint(5, 5))

    said, dialogs.picks = [], ["b.tif"]
    QTimer.singleShot(0, read_and_click)
    assert explain_failed_launch("cannot open <i>a", tmp_path / "gone" / "a.tif") == picked
    assert said == [("Cannot open <i>a", Qt.TextFormat.PlainText)]
    assert dialogs.folders == [tmp_path] * len(picked)
