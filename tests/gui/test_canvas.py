import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QApplication

from tests.gui.driving import (
    hover,
    idle_for,
    picture,
    picture_on_screen,
    press,
    settle,
    turn_wheel,
    wait_until,
)
from tests.support import noise, run_python
from tileloupe.gui.session.camera import View
from tileloupe.gui.session.comparison import Layout
from tileloupe.interop.render.mosaic import BACKGROUND


def test_at_100_percent_every_colour_reaches_the_screen_unchanged(show, qtbot, displaying_name):
    pixels = noise(301, 513)
    window = show(pixels, strategy=displaying_name, size=(601, 401))
    qtbot.keyClick(window.canvas, "1")
    expected = np.full((401, 601, 3), BACKGROUND, np.uint8)
    expected[50:351, 44:557] = pixels
    np.testing.assert_array_equal(picture_on_screen(window), expected)


@pytest.mark.parametrize("zoom", [0.11, 0.37, 2.3])
def test_switching_strategy_keeps_the_picture(show, displaying_name, zoom):
    window = show(noise(700, 900, 4), strategy="cpu", size=(400, 300))
    window.canvas.zoom_to(zoom)
    before = picture(window)
    window.lab.strategies.menu.choices[displaying_name].trigger()
    np.testing.assert_array_equal(picture(window), before)
    renderer = window.canvas.pane.engine.devices.renderer.name
    assert window.status_bar.strategy.text() == f"{displaying_name} on {renderer}"


def test_zoomed_out_a_pixel_is_the_mean_of_its_texels(show):
    pixels = noise(600, 600)
    shown = picture(show(pixels, size=(300, 300)))
    assert np.abs(shown - pixels.reshape(300, 2, 300, 2, 3).mean((1, 3))).max() <= 1


@pytest.mark.parametrize("layout", [None, Layout.WIPE, Layout.SIDE_BY_SIDE])
@pytest.mark.parametrize("zoom", [0.31, 0.67])
def test_lines_beside_tile_borders_keep_their_light_while_panning(
    show, strategy_name, zoom, layout
):
    pixels, lines = np.zeros((64, 1600), np.uint8), (511, 640, 768, 900, 1023)
    pixels[:, lines] = 255
    window = show(pixels, strategy=strategy_name, size=(800, 100))
    canvas = window.canvas
    if layout:
        window.lab.strategies.rival_menu.choices["gl-per-tile"].trigger()
        wait_until(lambda: canvas.panes.versus and canvas.panes.versus.comparison)
        window.lab.timeline.continuous.setChecked(False)
        window.compare_controls.layouts[layout].trigger()
    for centre in (760, 769, 777):
        canvas.show_view(View(zoom, (centre, 32)))
        row, viewport = picture(window)[50, :, 0].astype(int), canvas.camera.viewport
        for shift in range(0, len(row), viewport.width):
            places = [shift + int((line - viewport.left) * zoom) for line in lines]
            light = [row[place - 4 : place + 5].sum() for place in places]
            assert light == pytest.approx([255 * zoom] * len(lines), abs=3)


@pytest.mark.parametrize("zoom", [0.3, 0.7, 1, 3])
def test_the_compute_shader_draws_what_the_fragment_shader_does(show, zoom):
    window, pictures = show(noise(520, 700, 4), size=(333, 250)), []
    mosaic = window.canvas.pane.engine.mosaic
    if not window.canvas.pane.engine.devices.renderer.has_compute_shaders:
        pytest.skip("OpenGL 4.3 is needed")
    press(window, "G")
    for mosaic._computes in (False, True):
        window.canvas.zoom_to(9)  # What that leaves in the framebuffer must not show.
        picture(window)
        window.canvas.fit()
        window.canvas.zoom_to(zoom)
        pictures.append(picture(window).astype(int))
    assert any(program.is_compute for program in mosaic._displays)
    assert np.abs(pictures[0] - pictures[1]).max() <= 1
    assert np.abs(pictures[0] - picture_on_screen(window)).max() <= 1


def test_dragging_pans_and_fit_comes_back(show, qtbot):
    pixels = noise(1500, 1500)
    window = show(pixels, size=(300, 200))
    fitted = picture(window)
    qtbot.keyClick(window.canvas, "1")
    qtbot.mousePress(window.canvas, Qt.MouseButton.LeftButton, pos=QPoint(250, 150))
    hover(window.canvas, 30, 20)
    qtbot.mouseRelease(window.canvas, Qt.MouseButton.LeftButton, pos=QPoint(30, 20))
    np.testing.assert_array_equal(picture(window), pixels[780:980, 820:1120])
    qtbot.keyClick(window.canvas, "f")
    np.testing.assert_array_equal(picture(window), fitted)


def test_the_wheel_zooms_at_the_cursor(show):
    window = show(noise(200, 300), size=(300, 200))
    turn_wheel(window.canvas, 40, 170, 8)
    viewport = window.canvas.camera.viewport
    assert viewport.zoom == pytest.approx(4)
    assert viewport.image_point(40, 170) == pytest.approx((40, 170), abs=0.2)


def test_the_grid_marks_tile_borders_only(show, qtbot):
    window = show(np.zeros((300, 600), np.uint8), size=(600, 300))
    qtbot.keyClick(window.canvas, "g")
    marked = picture(window).any(axis=2)
    assert np.flatnonzero(marked[100]).tolist() == [0, 256, 512]
    assert np.flatnonzero(marked[:, 100]).tolist() == [0, 256]


def test_missing_pixels_are_marked_and_the_full_range_of_floats_is_0_to_1(show, qtbot):
    window = show(np.array([[np.nan, -1, 0.2, 7]], np.float32), size=(64, 64))
    qtbot.keyClick(window.canvas, "a", Qt.KeyboardModifier.ShiftModifier)
    assert picture(window)[32, 8::16].tolist() == [[255, 0, 255], [0] * 3, [51] * 3, [255] * 3]


def test_an_image_wider_than_any_texture_is_a_marked_preview_with_full_detail_close_up(show):
    pixels = noise(8, 40_000)
    window = show(pixels, size=(400, 100))
    assert "preview" in window.status_bar.image.text()
    window.canvas.zoom_to(1)
    np.testing.assert_array_equal(picture(window)[46:54], pixels[:, 19_800:20_200])
    assert "preview" not in window.status_bar.image.text()


def test_an_idle_window_draws_nothing(show):
    window, paints = show(noise(300, 300), "gaussian"), []
    idle_for(0.3)
    window.canvas.painted.connect(lambda *progress: paints.append(progress))
    idle_for(0.4)
    assert not paints


def test_docks_float_and_return_without_harming_the_picture(show):
    window = show(noise(200, 300), "invert", size=(300, 200))
    before = picture_on_screen(window)
    for dock in [window.chain_dock, window.lab.chart_dock] * 3:
        dock.setFloating(True)
        dock.move(window.x() + 700, window.y() + 600)
        np.testing.assert_array_equal(picture_on_screen(window), before)
        dock.setFloating(False)
        np.testing.assert_array_equal(picture_on_screen(window), before)


def test_a_new_gl_context_gets_a_new_engine(show):
    window = show(noise(200, 300), "invert", size=(300, 200))
    before, engine = picture(window), window.canvas.pane.engine
    canvas = window.takeCentralWidget()
    canvas.show()
    window.setCentralWidget(canvas)
    wait_until(lambda: canvas.pane and canvas.pane.engine is not engine)
    settle(window)
    np.testing.assert_array_equal(picture(window), before)


SCALED = """
import numpy as np
from tests.gui.driving import hover, open_window, picture, wait_until
from tests.support import noise
from tileloupe.gui.application import application

application()
pixels = noise(400, 400)
window = open_window(pixels, size=(201, 101))
window.canvas.zoom_to(1)
np.testing.assert_array_equal(picture(window), pixels[124:276, 49:351])
hover(window.canvas, 200, 100)
samples = ", ".join(map(str, pixels[274, 349]))
wait_until(lambda: "source" in window.status_bar.probe.text())
probed = window.status_bar.probe.text()
assert probed == f"x 349, y 274: source {samples}", probed
window.close()
"""


def test_fractional_scaling_paints_every_pixel_even_with_a_stray_wayland_variable():
    platform = QApplication.platformName()
    process = run_python(
        "-c", SCALED, QT_SCALE_FACTOR="1.5", WAYLAND_DISPLAY="dummy", QT_QPA_PLATFORM=platform
    )
    assert process.returncode == 0, process.stderr
