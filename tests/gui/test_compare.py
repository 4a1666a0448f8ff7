import numpy as np
import pytest
import tifffile
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

import tileloupe
from tests.gui.driving import (
    action_named,
    drag,
    hover,
    idle_for,
    picture,
    press,
    settle,
    wait_until,
)
from tests.support import noise
from tileloupe.gui.compare import similarity_panel
from tileloupe.kernels.chain.syntax import format_step, parse_chain
from tileloupe.kernels.filters import FILTERS

SIZE = (300, 200)
PIXELS = noise(200, 300) // 2


def labels(window):
    return [label.text() for label in window.compare_controls.overlay.labels if label.isVisible()]


def test_before_and_after_in_each_layout(show, strategy_name):
    window = show(PIXELS, "invert", strategy=strategy_name, size=SIZE)
    press(window, "B")
    wiped = np.hstack([PIXELS[:, :150], 255 - PIXELS[:, 150:]])
    np.testing.assert_array_equal(picture(window), wiped)
    assert labels(window) == ["Before", "After"]
    press(window, "X")
    for name, expected in (("After", 255 - PIXELS), ("Before", PIXELS)):
        wait_until(
            lambda name=name, expected=expected: (
                (picture(window) == expected).all() and labels(window) == [name]
            )
        )
    window.canvas.setFixedSize(600, 200)
    press(window, "S", "F")
    np.testing.assert_array_equal(picture(window), np.hstack([PIXELS, 255 - PIXELS]))
    press(window, "B")
    np.testing.assert_array_equal(picture(window)[:, 150:450], 255 - PIXELS)
    assert not labels(window)


def test_the_difference_is_amplified_by_itself_or_as_told(show, tmp_path, answer, strategy_name):
    gaps = noise(200, 300, seed=1) % 4
    tifffile.imwrite(answer(tmp_path / "b.tif"), PIXELS + gaps)
    window = show(PIXELS, strategy=strategy_name, size=SIZE)
    press(window, "Ctrl+D", "D")
    np.testing.assert_array_equal(picture(window), gaps * 85)
    assert labels(window) == ["b.tif against array: difference x85"]
    window.compare_controls.amplification.setCurrentText("x10")
    np.testing.assert_array_equal(picture(window), gaps * 10)


def test_the_gain_survives_a_hot_pixel_and_a_click_goes_to_it(show, tmp_path, answer, qtbot):
    own, gaps = noise(40, 600) // 2, noise(40, 600, seed=1) % 4
    own[30, 570], gaps[30, 570] = 0, (0, 250, 0)
    tifffile.imwrite(answer(tmp_path / "b.tif"), own + gaps)
    window = show(own, size=(600, 40))
    press(window, "Ctrl+D", "D")
    np.testing.assert_array_equal(picture(window), np.minimum(gaps * 85.0, 255))
    button = window.compare_controls.largest.button
    assert (button.isVisible(), button.text()) == (True, "Go to the largest: 250 at x 570, y 30")
    qtbot.mouseClick(button, Qt.MouseButton.LeftButton)
    assert (picture(window)[12:28, 292:308] == (0, 255, 0)).all()
    press(window, "Shift+B")
    assert not button.isVisible()
    assert not window.compare_controls.largest.ring.isVisible()


def test_the_figures_are_scikit_images_for_the_image_or_a_rectangle(show):
    metrics = pytest.importorskip("skimage.metrics")
    window = show(PIXELS, "median:radius=1", size=SIZE)
    result = tileloupe.process(PIXELS, "median:radius=1")

    def check(scope, a, b):
        settle(window)
        gaps = np.abs(a.astype(int) - b)
        psnr = metrics.peak_signal_noise_ratio(a, b)
        ssim = metrics.structural_similarity(a, b, channel_axis=2)
        assert window.compare_controls.overlay.badge.text() == (
            f"{scope}: largest difference {gaps.max()}, MAE {gaps.mean():.4g}, "
            f"PSNR {psnr:.2f} dB, SSIM {ssim:.4f} (range 0 to 255)"
        )

    press(window, "B", "M")
    check("whole image", PIXELS, result)
    drag(window.canvas, (20, 30), (60, 80))
    check("R1", PIXELS[30:81, 20:61], result[30:81, 20:61])
    action_named(window, "Copy the figures").trigger()
    assert QApplication.clipboard().text().startswith("R1: largest")
    drag(window.canvas, (250, 20))
    check("whole image", PIXELS, result)


def test_twelve_bits_in_sixteen_are_warned_of_and_a_large_image_waits(show, qtbot, monkeypatch):
    monkeypatch.setattr(similarity_panel, "_MOST_PIXELS_UNASKED", 100)
    window = show(PIXELS.astype(np.uint16) * 32, "gaussian", size=SIZE)
    press(window, "B")
    assert "draw a rectangle" in window.compare_controls.overlay.badge.text()
    action_named(window, "Figures for large images").trigger()
    settle(window)
    assert "only 6.2% of the range" in window.compare_controls.overlay.badge.text()
    qtbot.keyClicks(window.similarity.white, "4095\r")
    settle(window)
    assert window.compare_controls.overlay.badge.text().endswith("(range 0 to 4095)")


def test_a_pinned_chain_stays_while_the_other_is_edited_and_they_can_swap(show):
    window = show(PIXELS, "invert", size=SIZE)
    press(window, "P")
    window.chain_dock.propose(parse_chain(["convolve:matrix=[[2]]"]))
    halves = (255 - PIXELS)[:, :150], (2 * PIXELS)[:, 150:]
    np.testing.assert_array_equal(picture(window), np.hstack(halves))
    assert labels(window) == ["Pinned chain", "This chain"]
    press(window, "Shift+P")
    assert list(map(format_step, window.store.session.chain)) == ["invert"]
    np.testing.assert_array_equal(picture(window)[:, :150], (2 * PIXELS)[:, :150])
    press(window, "Ctrl+Z")
    np.testing.assert_array_equal(picture(window), np.hstack(halves))
    window.lab.strategies.rival_menu.choices["cpu"].trigger()
    wait_until(lambda: window.compare_controls.overlay.badge.text() == "identical")
    press(window, "B")
    assert window.lab.strategies.rival_menu.choices["off"].isChecked()
    assert not window.lab.timeline.continuous.isChecked()


def test_another_file_follows_the_frame_and_may_be_filtered_too(show, tmp_path, answer):
    for name, values in (("a.tif", [10, 20]), ("b.tif", [30, 40])):
        stack = np.broadcast_to(np.uint8(values)[:, None, None], (2, 64, 64))
        tifffile.imwrite(answer(tmp_path / name), stack, metadata={"axes": "ZYX"})
    window = show(tmp_path / "a.tif", "invert", size=(64, 64))
    press(window, "Ctrl+D", ".")
    assert picture(window)[9, [9, 50], 0].tolist() == [40, 235]
    hover(window.canvas, 1, 2)
    wait_until(lambda: window.status_bar.probe.text().endswith("result 235   reference 40"))
    action_named(window, "Filter that file too").trigger()
    assert picture(window)[9, [9, 50], 0].tolist() == [215, 235]


@pytest.mark.parametrize(
    ("other", "named"), [(PIXELS[1:], "300x199"), (noise(200, 300, 4), "4 channels")]
)
def test_another_size_or_channel_count_is_explained(show, tmp_path, answer, other, named):
    tifffile.imwrite(answer(tmp_path / "b.tif"), other, photometric="rgb")
    window = show(PIXELS, size=SIZE)
    press(window, "Ctrl+D")
    assert named in window.notice.text
    np.testing.assert_array_equal(picture(window), PIXELS)


@pytest.mark.parametrize(
    ("own", "other", "white", "data_range"),
    [
        ("uint16", "float32", 255, "0 to 65535, of uint16"),
        ("float32", "uint16", 255, "0 to 65535, of uint16"),
        ("uint8", "uint16", 255, "0 to 65535, of uint16 and uint8"),
        ("uint16", "uint8", 255, "0 to 65535, of uint8 and uint16"),
        ("int16", "uint8", 255, "-32768 to 32767, of uint8 and int16"),
        ("float16", "float32", 255 / 256, "0 to 1, of float32 and float16"),
    ],
)
def test_another_type_is_shown_and_compared_by_value(
    show, tmp_path, answer, strategy_name, own, other, white, data_range
):
    gaps, step = noise(200, 300, seed=1) % 4, white / 255
    reference = ((PIXELS + gaps) * step).astype(other)
    tifffile.imwrite(answer(tmp_path / "b.tif"), reference, photometric="rgb")
    window = show((PIXELS * step).astype(own), strategy=strategy_name, size=SIZE)
    press(window, "Ctrl+D")
    window.display.set_limits(0, white)
    wiped = np.hstack([(PIXELS + gaps)[:, :150], PIXELS[:, 150:]])
    np.testing.assert_array_equal(picture(window), wiped)
    figures = window.similarity.lines[0]
    assert f"largest difference {3 * step:.6g}, MAE {gaps.mean() * step:.4g}," in figures
    assert figures.endswith(f"(range {data_range})")
    press(window, "D")
    np.testing.assert_array_equal(picture(window), gaps * 85)


def test_the_difference_takes_alpha_of_another_type_as_opacity(show, tmp_path, answer):
    pixels = noise(200, 300, 4)
    scaled = (pixels / [1, 1, 1, 255]).astype(np.float32)
    rgba = {"photometric": "rgb", "extrasamples": ["unassalpha"]}
    tifffile.imwrite(answer(tmp_path / "b.tif"), scaled, **rgba)
    window = show(pixels, size=SIZE)
    press(window, "Ctrl+D")
    assert window.similarity.found.sums.largest < 1e-4
    press(window, "D")
    window.compare_controls.amplification.setCurrentText("x10")
    assert picture(window).max() == 0


def test_the_other_file_is_reloaded_when_it_changes(show, tmp_path, answer):
    tifffile.imwrite(answer(tmp_path / "b.tif"), PIXELS)
    window = show(PIXELS, size=SIZE)
    press(window, "Ctrl+D")
    assert "largest difference 0," in window.compare_controls.overlay.badge.text()
    tifffile.imwrite(tmp_path / "b.tif", PIXELS + 5)
    wait_until(lambda: "largest difference 5," in window.compare_controls.overlay.badge.text())


def test_stacks_of_other_shapes_are_explained(show, tmp_path, answer):
    for name, shape in (("a.tif", (2, 3, 8, 8)), ("b.tif", (3, 2, 8, 8))):
        notes = {"imagej": True, "metadata": {"axes": "TZYX"}}
        tifffile.imwrite(answer(tmp_path / name), np.zeros(shape, np.uint8), **notes)
    window = show(tmp_path / "a.tif")
    press(window, "Ctrl+D")
    assert "3x2 frames" in window.notice.text


def test_a_file_from_another_folder_keeps_it_in_its_label(show, tmp_path, answer):
    for name in ("in/1.tif", "in/2.tif", "out/1.tif"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        tifffile.imwrite(tmp_path / name, PIXELS)
    window = show(tmp_path / "in/1.tif", size=SIZE)
    answer(tmp_path / "out/1.tif")
    press(window, "Ctrl+D", "PgDown")
    assert labels(window) == ["out/1.tif", "2.tif"]


def test_a_mistyped_white_gives_no_figures_until_it_is_mended(show, qtbot):
    window = show(PIXELS, "invert", size=SIZE)
    press(window, "B")
    qtbot.keyClicks(window.similarity.white, "abc\r")
    window.chain_dock.add(FILTERS["gaussian"])
    settle(window)
    assert window.similarity.lines == ["white is a number, such as 4095"]
    window.similarity.white.selectAll()
    qtbot.keyClicks(window.similarity.white, "200\r")
    settle(window)
    assert "(range 0 to 200)" in window.similarity.lines[0]


def test_a_file_that_does_not_suit_a_stream_is_reported_once(qtbot, tmp_path):
    tifffile.imwrite(tmp_path / "b.tif", PIXELS[:30])
    viewer = tileloupe.show(PIXELS, block=False)
    window = viewer._window
    for _ in range(2):
        viewer.update(PIXELS)
        idle_for(0.1)
    window.comparer.open_file(tmp_path / "b.tif")
    wait_until(lambda: window.notice.text)
    window.notice.dismiss.click()
    viewer.update(255 - PIXELS)
    wait_until(lambda: (window.canvas.source.read(0, 0, 1, 1) == 255 - PIXELS[0, 0]).all())
    assert not window.notice.text
    viewer.close()
