"""The controls on a step's card, on 16-bit data that fills little of its type."""

import threading

import numpy as np
import tifffile
from PySide6.QtCore import Qt
from PySide6.QtGui import QAccessible
from PySide6.QtWidgets import QApplication, QLineEdit
from scipy import ndimage

from tests.gui.driving import (
    action_named,
    drag,
    picture,
    press,
    settle,
    show_image,
    type_into,
    wait_until,
)
from tests.support import noise
from tileloupe.gui.filters import step_inputs
from tileloupe.kernels.chain.syntax import format_step, parse_chain
from tileloupe.kernels.filters import FILTERS
from tileloupe.tiles.source import ArraySource

SIZE, Key = (64, 48), Qt.Key
# A ground from 10 to 40, and a bright square from 180 to 210.
DIM = (10 + noise(48, 64, 1).reshape(48, 64) % 31).astype(np.uint16)
DIM[10:30, 20:50] += 170


def written(window):
    return [format_step(step) for step in window.store.session.chain]


def ends(control):
    return control.scale.low, control.scale.high


def result(window):
    settle(window)
    return window.canvas.status.value.readings.after.read(0, 0, *SIZE)[..., 0]


def on_slider(control, share):
    return 3 + share * (control.slider.width() - 6), 8


def test_a_new_step_starts_from_the_data_and_is_one_step_to_undo(show):
    hot = DIM.copy()
    hot[0, 0] = 60000
    window = show(hot, size=SIZE)
    dock = window.chain_dock
    assert [name for name, each in dock.gallery.buttons.items() if each.isVisible()] == [*FILTERS]
    for name, expected in (
        ("levels", "low=10,high=210,gamma=1"),
        ("curves", "points=[[10,10],[60,50],[160,170],[210,210]]"),
        ("bilateral", "sigma_space=2,sigma_range=20"),
        ("threshold", "level=110"),
    ):
        dock.gallery.buttons[name].click()
        shown = picture(window)[..., 0]
        assert (written(window), dock.gallery.isVisible()) == ([f"{name}:{expected}"], False)
        assert shown[10:30, 20:50].min() > 200 > 60 > shown[31:].max()
        window.store.undo()
        assert (written(window), dock.gallery.isVisible()) == ([], True)


def test_a_step_waits_bypassed_for_its_input_and_keeps_what_is_typed_meanwhile(
    show, qtbot, monkeypatch
):
    window, release, count = show(DIM, size=SIZE), threading.Event(), step_inputs.distribution_after
    monkeypatch.setattr(
        step_inputs, "distribution_after", lambda *a: release.wait(60) and count(*a)
    )
    for name in ("threshold", "levels"):
        window.chain_dock.add(FILTERS[name])
    type_into(qtbot, window.chain_dock.cards[0].controls["level"], "77")
    release.set()
    settle(window)
    assert written(window) == ["threshold:level=77,enabled=false", "levels:low=10,high=210,gamma=1"]


def test_a_slider_spans_its_steps_input_and_any_value_can_be_typed(show, qtbot):
    window = show(DIM, "linear:gain=-1,offset=110", "threshold", size=SIZE)
    linear, level = window.chain_dock.cards[0], window.chain_dock.cards[1].controls["level"]
    assert ends(level) == (-100, 100)  # Nothing is clipped between two filters.
    assert (level.field.text(), level.note.text()) == ("50%", "= 32767.5, above the histogram")
    assert written(window)[1] == "threshold:level=50%"
    type_into(qtbot, level, "-12345678.125")
    assert (level.slider.value(), level.note.text()) == (0, "below the histogram")
    assert level.field.width() > level.field.fontMetrics().horizontalAdvance("-12345678.125")

    edits = window.store.history.value.position
    drag(level.slider, on_slider(level, 0.25), on_slider(level, 0.5))
    assert (level.field.text(), level.note.text()) == ("0", "")
    assert window.store.history.value.position == edits + 1
    np.testing.assert_array_equal(result(window) > 0, DIM < 110)

    type_into(qtbot, linear.controls["offset"], "210")
    wait_until(lambda: ends(level) == (0, 200))
    assert (level.field.text(), level.slider.value()) == ("0", 0)

    steps = "convert", "rotate:degrees=9,fill=missing", "crop:30,20,10,8", "threshold"
    window.chain_dock.propose(parse_chain(steps))
    settle(window)
    low, high = ends(window.chain_dock.cards[3].controls["level"])
    assert 170 < low < high < 220


def test_a_slider_keeps_its_scale_until_it_is_let_go(show):
    window = show(DIM, "threshold:level=10", size=SIZE)
    level = window.chain_dock.cards[0].controls["level"]
    drag(level.slider, on_slider(level, 0), on_slider(level, 0.5), lets_go=False)
    show_image(window, ArraySource(2 * DIM))
    settle(window)
    assert (ends(level), level.slider.value()) == ((10, 210), 500)
    level.slider.setSliderDown(False)
    assert (ends(level), level.field.text(), level.slider.value()) == ((20, 420), "110", 225)


def test_a_curve_is_edited_by_mouse_and_by_keyboard(show, qtbot):
    window = show(DIM, "curves:points=[[0%,0%],[210,210]]", size=SIZE)
    control = window.chain_dock.cards[0].controls["points"]
    chart = control.chart
    drag(chart, *(chart.place_of(point).toTuple() for point in ((100, 100), (90, 50), (60, 150))))
    assert written(window) == ["curves:points=[[0%,0%],[60,150],[210,210]]"]
    assert window.store.history.value.position == 1
    expected = np.interp(DIM, (0, 60, 210), (0, 150, 210))
    np.testing.assert_allclose(result(window), expected, atol=1)
    drag(chart, chart.place_of((60, 150)).toTuple(), (9000, 9000))
    assert written(window) == ["curves:points=[[0%,0%],[209,0],[210,210]]"]

    chart.setFocus()
    for key in (Key.Key_Delete, Key.Key_Delete, Key.Key_Plus, Key.Key_Up, Key.Key_Left):
        qtbot.keyClick(chart, key)
    assert written(window) == ["curves:points=[[0%,0%],[103,107],[210,210]]"]
    qtbot.mouseClick(chart, Qt.MouseButton.RightButton, pos=chart.place_of((103, 107)).toPoint())
    assert written(window) == ["curves:points=[[0%,0%],[210,210]]"]
    control.reset.click()
    assert written(window) == ["curves:points=[[10,10],[60,50],[160,170],[210,210]]"]


def test_a_matrix_is_edited_in_its_grid(show, qtbot):
    window = show(DIM, "convolve:matrix=[[1,2,1]]", size=SIZE)
    control = window.chain_dock.cards[0].controls["matrix"]

    def enter(row, column, text):
        control.grid.setFocus()
        control.grid.setCurrentCell(row, column)
        qtbot.keyClick(control.grid, text[0])
        editor = QApplication.focusWidget()
        assert isinstance(editor, QLineEdit)
        qtbot.keyClicks(editor, text[1:])
        qtbot.keyClick(editor, Key.Key_Return)
        settle(window)

    control.sides[0].setFocus()
    qtbot.keyClick(control.sides[0], Key.Key_Up)
    enter(0, 2, "4")
    enter(2, 0, "1,5")
    assert "matrix must be" in window.notice.text
    assert control.grid.item(2, 0).text() == "0"
    control.normalise.click()
    weights = np.array([[0, 0, 4], [1, 2, 1], [0, 0, 0]]) / 8
    expected = ndimage.convolve(DIM.astype(float), weights, mode="nearest")
    np.testing.assert_allclose(result(window), expected, atol=1)


def test_cards_fold_and_move_by_dragging_and_by_keyboard(show, qtbot):
    window = show(DIM, "gaussian:sigma=1", "invert", "gaussian:sigma=3", size=SIZE)
    dock = window.chain_dock
    first, _, last = dock.cards
    drag(last.heading, (150, 8))
    assert not last.controls["sigma"].isVisible()
    assert last.summary.text().split() == ["sigma", "3"]
    settle(window)
    drag(last.heading, (150, 8), (150, 8 + first.y() - last.y()))
    assert written(window) == ["gaussian:sigma=3", "gaussian:sigma=1", "invert"]
    settle(window)
    assert [card.is_folded for card in dock.cards] == [True, False, False]
    assert dock.cards[0].y() < dock.cards[1].y() < dock.cards[2].y()

    last.down.setFocus()
    for key in (Key.Key_Space, Key.Key_Return):
        qtbot.keyClick(QApplication.focusWidget(), key)
    assert written(window) == ["gaussian:sigma=1", "invert", "gaussian:sigma=3"]
    assert last.up.hasFocus()
    assert [card.is_folded for card in dock.cards] == [False, False, True]


def test_tab_goes_down_the_cards_and_every_stop_has_a_name(show, qtbot):
    window = show(noise(8, 8), "flat-field", size=SIZE)
    dock = window.chain_dock
    dock.propose(
        (
            *parse_chain(["curves", "li", "convolve", "select:keep=[0,1,2]"]),
            *window.store.session.chain,
        )
    )
    settle(window)
    dock.picker.field.setFocus()
    cards, last = [], dock.cards[-1].controls["channels"].boxes[-1]
    while not last.hasFocus():
        qtbot.keyClick(QApplication.focusWidget(), Key.Key_Tab)
        stop = QApplication.focusWidget()
        assert dock.isAncestorOf(stop)
        assert QAccessible.queryAccessibleInterface(stop).text(QAccessible.Text.Name), stop
        cards += [index for index, card in enumerate(dock.cards) if card.isAncestorOf(stop)]
    assert (cards, set(cards)) == (sorted(cards), {0, 1, 2, 3, 4})

    for channel in (1, 0, 1):
        dock.cards[3].controls["keep"].boxes[channel].click()
    assert written(window)[3] == "select:keep=[2,1]"
    wait_until(lambda: len(dock.cards[4].controls["channels"].boxes) == 2)


def test_a_search_with_no_match_says_so_and_presets_are_in_their_own_menus(show, qtbot):
    window = show(DIM, size=SIZE)
    picker = window.chain_dock.picker
    press(window, "Ctrl+F")
    for key in (*"invertq", Key.Key_Return):
        popup = picker.completer.popup()
        qtbot.keyClick(popup if popup.isVisible() else picker.field, key)
    assert (written(window), picker.no_match.isVisible()) == ([], True)
    window.canvas.setFocus()
    press(window, "Ctrl+F")
    qtbot.keyClicks(picker.field, "denoise")
    assert picker.no_match.text().endswith("Filter > Presets has denoise.")
    action_named(window, "denoise").trigger()
    assert written(window) == ["median:radius=1", "gaussian:sigma=0.7"]
    counting = [action.text() for action in window.objects_dock.presets.actions()]
    assert counting == ["count-nuclei", "find-defects", "stained-area"]


def test_the_axes_and_the_stains_are_offered_and_vectors_can_be_typed(show, qtbot, tmp_path):
    stack = noise(2 * 3 * 8, 8, 3).reshape(2, 3, 8, 8, 3)
    tifffile.imwrite(tmp_path / "a.tif", stack, ome=True, metadata={"axes": "TZYXS"})
    window = show(tmp_path / "a.tif", "project", "smooth-frames", "stains", size=SIZE)

    def control(place, name):
        return window.chain_dock.cards[place].controls[name]

    def choose_next(place, name):
        (box := control(place, name).box).setFocus()
        qtbot.keyClick(box, Key.Key_Down)

    def offered(place, name):
        box = control(place, name).box
        return [box.itemText(at) for at in range(box.count())]

    assert offered(0, "axis") == ["auto", "T (2 frames)", "Z (3 frames)"]
    assert offered(1, "axis") == ["auto", "T (2 frames)"]
    choose_next(0, "axis")
    assert "axis=T" in written(window)[0]
    wait_until(lambda: offered(1, "axis") == ["auto", "Z (3 frames)"])

    assert offered(2, "set") == ["h-dab", "h-e"]
    choose_next(2, "set")
    assert written(window)[2] == "stains:set=h-e"
    for typed in ("[[1,0,0],[0,1,0]]", "no such stain"):
        (box := control(2, "set").box).setFocus()
        box.lineEdit().selectAll()
        qtbot.keyClicks(box, typed)
        qtbot.keyClick(box, Key.Key_Return)
        assert written(window)[2] == f"stains:set={box.currentText()}"
        assert (box.currentText(), box.count()) == ("[[1,0,0],[0,1,0]]", 2)
        assert not box.hasFocus()
