"""Steps that change the image's shape, in the window."""

import threading
from dataclasses import replace
from itertools import count

import numpy as np
import pytest
import tifffile

import tileloupe
from benchmarks.slides import write_sharing_tiles
from tests.gui.driving import (
    array_of,
    hover,
    idle_for,
    picture,
    press,
    settle,
    type_into,
    wait_until,
)
from tests.support import assert_agrees, noise, spoil_tile
from tileloupe.gui.display.colour_maps import colour_map
from tileloupe.gui.session import workspace
from tileloupe.gui.session.comparison import ORIGINAL, Arrangement, Layout, Reference
from tileloupe.kernels.chain.syntax import format_step, parse_chain
from tileloupe.kernels.filters import FILTERS
from tileloupe.kernels.stages.host import HostOperations
from tileloupe.tiles.image import ImageFile
from tileloupe.tiles.limits import Limits
from tileloupe.tiles.metadata import PixelSize
from tileloupe.tiles.pyramid import halve

PIXELS = noise(200, 300)
STACK = noise(2 * 5 * 120, 160, 1, "uint16").reshape(2, 5, 120, 160)
MODEL = """\
import tileloupe

@tileloupe.step(reach=0, sliders={"gain": (1.0, 0.0, 4.0)}, channels=1)
def model(block, gain):
    if gain > 3:
        raise ValueError("too much")
    return block[..., 0] * gain
"""


@pytest.fixture
def stack_file(tmp_path):
    notes = {"axes": "TZYX", "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.25}
    tifffile.imwrite(tmp_path / "s.ome.tif", STACK, metadata=notes, photometric="minisblack")
    return tmp_path / "s.ome.tif"


def change(window, **fields):
    window.store.edit("it", replace(window.store.session, **fields))
    settle(window)


def written(window):
    return list(map(format_step, window.store.session.chain))


def result_of(window):
    """What the probe, the histogram and the regions read."""
    settle(window)
    after = window.canvas.status.value.readings.after
    return after.read(0, 0, after.width, after.height)


def probed(window, x, y):
    hover(window.canvas, x, y)
    settle(window)
    return window.status_bar.probe.text()


def as_rgb(pixels):
    return np.broadcast_to(np.atleast_3d(pixels), (*pixels.shape[:2], 3))


@pytest.mark.parametrize(
    "texts",
    [
        ["rotate:90"],
        ["gaussian", "crop:20,10,270,150", "unsharp"],
        ["median", "rotate:17", "resize:0.8", "grey", "invert"],
        ["auto-levels", "select:bgr", "bin", "otsu"],
    ],
    ids=" ".join,
)
def test_the_picture_is_what_process_gives(show, strategy_name, texts):
    expected = as_rgb(tileloupe.process(PIXELS, texts, "cpu"))
    window = show(PIXELS, *texts, size=expected.shape[1::-1], strategy=strategy_name)
    found = picture(window)
    assert np.mean(np.abs(found.astype(int) - expected) > 1) < 1e-3
    assert_agrees(as_rgb(result_of(window)), found)
    assert window.status_bar.image.text().startswith("{1}x{0} uint8".format(*expected.shape))


def test_every_boundary_can_be_added_from_the_menu_and_undone(show, tmp_path, answer):
    array = noise(3 * 60, 80).reshape(3, 60, 80, 3)
    tifffile.imwrite(tmp_path / "in.tif", array, metadata={"axes": "ZYXS"})
    tifffile.imwrite(answer(tmp_path / "other.tif"), array[1])
    window = show(tmp_path / "in.tif")
    window.display_dock.show()
    for declared in (each for each in FILTERS.values() if each.is_boundary):
        window.chain_dock.add(declared)
        expected = tileloupe.process(array, written(window), "cpu", axes="ZYXC")
        assert_agrees(result_of(window), expected if declared.name == "project" else expected[0])
        assert (len(written(window)), window.notice.text) == (1, "")
        window.store.undo()


def test_a_projection_takes_its_axis_away_and_is_made_once(show, stack_file, qtbot, monkeypatch):
    window = show(stack_file, "project:Z,mean", "gaussian", "rotate:3", "linear")
    assert len(window.image_bar.sliders) == 1
    window.image_bar.sliders[0].setValue(1)
    settle(window)
    idle_for(0.2)
    monkeypatch.setattr(HostOperations, "reduce", None)
    monkeypatch.setattr("tileloupe.kernels.cuda.stages.operations.CudaOperations.reduce", None)
    for card, name, text in ((3, "gain", "2"), (2, "degrees", "0"), (1, "sigma", "0")):
        type_into(qtbot, window.chain_dock.cards[card].controls[name], text)
        settle(window)
    assert_agrees(result_of(window)[..., 0], 2 * STACK[1].mean(0).astype("f4"))
    low, high = window.canvas.status.value.display.ranges[0]
    assert low < 32768 < high < 4 * 32768
    monkeypatch.undo()
    window.chain_dock.cards[0].controls["method"].box.textActivated.emit("sum")
    settle(window)
    assert window.canvas.status.value.display.ranges[0][1] > 4 * 32768
    window.chain_dock.cards[0].switch.click()
    assert [slider.value() for slider in window.image_bar.sliders] == [1, 0]


def test_a_step_that_does_not_suit_is_refused_and_the_picture_stays(show, qtbot):
    window = show(PIXELS, "crop:10,10,100,100", size=(100, 100))
    before = picture(window)
    type_into(qtbot, window.chain_dock.cards[0].controls["x"], "250")
    assert window.notice.text.startswith("crop: the image is 300x200")
    assert window.chain_dock.cards[0].controls["x"].field.text() == "10"
    window.chain_dock.add(FILTERS["project"])
    assert window.notice.text.startswith("project: the image is one frame")
    np.testing.assert_array_equal(picture(window), before)


def test_a_chain_that_does_not_suit_the_next_image_says_so_until_it_is_mended(show, qtbot):
    window = show(PIXELS[:50, :50], "crop:100,0,50,50", size=(50, 50))
    assert window.notice.text.startswith("crop: the image is 50x50")
    assert window.canvas.status.value.readings.after is None
    type_into(qtbot, window.chain_dock.cards[0].controls["x"], "0")
    np.testing.assert_array_equal(picture(window), PIXELS[:50, :50])


def test_the_probe_gives_the_files_own_pixel(show):
    window = show(PIXELS, "crop:100,50,60,40", "rotate:90", "invert", size=(40, 60))
    own = PIXELS[50 + 3, 159 - 7]
    values = [", ".join(map(str, each)) for each in (own, 255 - own)]
    assert probed(window, 3, 7) == "x 3, y 7: source (x 152, y 53) {}   result {}".format(*values)


def test_regions_and_the_scale_stay_on_the_scene(show, stack_file, tmp_path):
    window = show(stack_file)
    window.measure_dock.show()
    window.regions.add((40, 20), (59, 29), False)
    window.regions.add((0, 0), (8, 0), True)
    for texts in (["rotate:33"], ["crop:10,5", "rotate:90", "flip", "resize:2,method=nearest"]):
        change(window, chain=parse_chain(texts))
    session = window.store.session
    assert session.pixel_size == PixelSize(0.125, 0.25, "µm")
    box, line = session.shown_regions.items
    assert box.size_text(session.image_pixel_size) == "2.5 x 10 µm"
    assert line.length(session.image_pixel_size) == 4
    for values in (0, 1):
        window.measure_dock.values.setCurrentIndex(values)
        settle(window)
        assert window.measure_dock.measured[0].figures[0].mean == pytest.approx(
            STACK[0, 0, 20:30, 40:60].mean()
        )
    workspace.save(tmp_path / "w.toml", session)
    found = workspace.load(tmp_path / "w.toml", FILTERS, Limits())
    loaded, remark = found.applied_to(session, colour_map)
    assert (loaded.shown_regions, remark) == (session.shown_regions, "")
    assert replace(loaded, chain=()).shown_regions.items[0].box == (40, 20, 20, 10)


def test_the_view_stays_on_the_scene(show):
    window = show(PIXELS, size=(100, 100))
    window.canvas.show_view(window.canvas.camera.view._replace(zoom=4, centre=(250, 50)))
    before = picture(window)
    change(window, chain=parse_chain(["crop:x=100", "rotate:180"]))
    np.testing.assert_array_equal(picture(window), before[::-1, ::-1])
    window.store.undo()
    np.testing.assert_array_equal(picture(window), before)


def test_crop_takes_the_rectangle_and_rotate_levels_the_line(show):
    window = show(PIXELS, "flip")
    window.regions.add((30, 20), (129, 99), False)
    window.chain_dock.add(FILTERS["crop"])
    assert written(window)[1] == "crop:x=30,y=20,width=100,height=80"
    window.regions.add((10, 10), (60, 60), True)
    window.chain_dock.add(FILTERS["rotate"])
    assert written(window)[2] == "rotate:degrees=45"
    line = window.regions.regions.selected
    assert abs(line.start[1] - line.end[1]) <= 1
    assert [card.from_region.isEnabled() for card in window.chain_dock.cards] == [
        False,
        False,
        True,
    ]
    window.regions.add((10, 60), (10, 20), True)
    window.chain_dock.cards[2].from_region.click()
    assert written(window)[2] == "rotate:degrees=-45"


def test_before_and_after_lie_alike_with_their_own_channels(show):
    window = show(PIXELS, "crop:50,20,200,100", "grey", "flip", size=(200, 100))
    press(window, "B")
    found, before = picture(window), PIXELS[20:120, 50:250][:, ::-1]
    np.testing.assert_array_equal(found[:, :95], before[:, :95])
    assert_agrees(found[:, 105:], as_rgb(tileloupe.process(before, "grey", "cpu"))[:, 105:])
    change(window, arrangement=Arrangement(Layout.DIFFERENCE))
    assert "only images with the same size, channels" in window.similarity.lines[0]


def test_a_pinned_chain_is_moved_onto_this_one(show):
    pinned = Reference(parse_chain(["invert", "rotate:90"]))
    window = show(PIXELS, "crop:50,20,200,100", "invert", size=(200, 100))
    change(window, reference=pinned)
    np.testing.assert_array_equal(picture(window), 255 - PIXELS[20:120, 50:250])
    assert "largest difference 0," in window.similarity.lines[0]


def test_a_file_may_be_like_the_image_or_like_the_result(show, tmp_path):
    window = show(PIXELS, "crop:50,20,200,100")
    for name, pixels in (("whole.tif", PIXELS), ("part.tif", PIXELS[20:120, 50:250])):
        tifffile.imwrite(tmp_path / name, pixels)
        change(window, reference=Reference((), ImageFile(tmp_path / name)))
        assert "largest difference 0," in window.similarity.lines[0]


def test_before_a_sum_has_a_contrast_of_its_own(show, stack_file):
    window = show(stack_file, "project:Z,sum", size=(160, 120))
    change(window, reference=ORIGINAL)
    found = picture(window)
    assert all(100 < half.mean() < 155 for half in (found[:, :75], found[:, 85:]))


def test_zoomed_out_it_previews_from_the_pyramid(show, tmp_path, monkeypatch):
    from tileloupe.tiles.pyramid_source import PyramidSource

    monkeypatch.setattr("tileloupe.gui.pipeline.layers.EXACT_TILES_IN_SOFTWARE", 4)
    monkeypatch.setattr("tileloupe.gui.pipeline.layers.EXACT_TILES_ON_GPU", 4)
    ramp = np.add.outer(np.arange(2048) // 16, np.arange(2048) // 17).astype("u1")
    with tifffile.TiffWriter(tmp_path / "p.tif") as writer:
        for level in range(4):
            writer.write(
                ramp[:: 2**level, :: 2**level], tile=(256, 256), subfiletype=int(level > 0)
            )
    levels, read = set(), PyramidSource.read
    monkeypatch.setattr(PyramidSource, "read", lambda *a: levels.add(a[-1]) or read(*a))
    texts = ["crop:101,33", "gaussian", "rotate:30", "resize:0.5"]
    window = show(tmp_path / "p.tif", *texts, size=(300, 300))
    assert window.canvas.status.value.preview.startswith("Preview at 1/4")
    assert min(levels) == 3
    source = window.canvas.source
    expected = tileloupe.process(ramp[..., None], texts, "cpu")
    expected = halve(halve(expected, source.stored_format), source.stored_format)
    assert np.median(np.abs(source.read(0, 0, *expected.shape[1::-1], 2) - expected)) <= 1


def test_levels_before_a_boundary_can_be_frozen(show):
    window = show(PIXELS // 2, "auto-levels", "flip")
    window.chain_dock.cards[0].freeze.click()
    assert written(window)[:1] == tileloupe.freeze(PIXELS // 2, "auto-levels", "cpu")


def test_an_export_has_the_results_size_and_frames(show, stack_file, tmp_path):
    window = show(stack_file, "project", "crop:10,20")
    window.exports.ask_to_export()
    window.exports.dialog.path.setText(str(tmp_path / "out.tif"))
    window.exports.dialog.accept()
    wait_until(lambda: not window.exports.exporter.is_busy)
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "out.tif"), STACK.max(1)[:, 20:, 10:])


def test_a_python_file_is_loaded_reloaded_and_its_exception_shown(show, tmp_path, answer, qtbot):
    path = answer(tmp_path / "mine.py")
    path.write_text(MODEL)
    window = show(PIXELS, size=(300, 200))
    press(window, "Ctrl+K")
    wait_until(lambda: written(window) == ["mine:gain=1"])
    np.testing.assert_array_equal(good := picture(window), as_rgb(PIXELS[..., 0]))
    type_into(qtbot, window.chain_dock.cards[0].controls["gain"], "4")
    wait_until(lambda: window.notice.text == "mine.py, line 6: ValueError: too much")
    np.testing.assert_array_equal(picture(window), good)
    path.write_text(MODEL.replace("> 3", "> 9").replace("[..., 0] * gain", "[..., 1] + 0 * gain"))
    wait_until(lambda: "9" in window.store.session.chain[0].filter.text and window.is_at_rest)
    np.testing.assert_array_equal(picture(window), as_rgb(PIXELS[..., 1]))


def test_a_slow_function_runs_in_a_worker_while_the_old_picture_stays(qtbot):
    may_go_on, threads = threading.Event(), set()

    @tileloupe.step(reach=0, sliders={"gain": (1, 0, 2)})
    def slow(block, gain):
        threads.add(threading.current_thread())
        assert gain == 1 or may_go_on.wait(30)
        return block * gain

    viewer = tileloupe.show(PIXELS, slow, block=False)
    window = viewer._window
    before = picture(window)
    type_into(qtbot, window.chain_dock.cards[0].controls["gain"], "0")
    idle_for(0.4)
    np.testing.assert_array_equal(array_of(window.canvas.grabFramebuffer()), before)
    may_go_on.set()
    assert not result_of(window).any()
    assert threading.main_thread() not in threads
    viewer.close()


def test_live_frames_go_through_boundaries(qtbot):
    viewer = tileloupe.show(PIXELS, ["crop:10,10", "grey", "invert"], block=False)
    for seed in range(4):
        viewer.update(frame := noise(200, 300, seed=seed))
        idle_for(0.05)
    window = viewer._window
    wait_until(lambda: np.array_equal(window.canvas.source.origin.read(0, 0, 300, 200), frame))
    assert_agrees(result_of(window)[..., 0], tileloupe.process(frame, written(window), "cpu"))
    viewer.close()


@pytest.mark.gpu
def test_live_gpu_frames_go_through_boundaries(cupy, qtbot):
    texts = ["auto-levels", "rotate:10", "invert"]
    viewer = tileloupe.show(cupy.asarray(PIXELS), texts, block=False)
    assert_agrees(result_of(viewer._window), tileloupe.process(PIXELS, texts, "cpu"))
    viewer.close()


def test_damage_is_marked_where_it_has_been_moved_to(show, tmp_path):
    tifffile.imwrite(tmp_path / "d.tif", noise(256, 512), tile=(256, 256), compression="zlib")
    spoil_tile(tmp_path / "d.tif", 0)
    window = show(tmp_path / "d.tif", "flip", size=(512, 256))
    assert "Red stripes" in window.notice.text
    assert probed(window, 400, 9).endswith("result damaged")
    assert "damaged" not in probed(window, 100, 9)


def test_the_picture_follows_a_drag_before_a_boundary(show, monkeypatch):
    """The slider moves before every paint, so no tile can be ready for the newest value."""
    monkeypatch.setattr("tileloupe.gui.pipeline.handover._LONGEST_HOLD_S", 60)
    window, gains, pictures = show(PIXELS, "linear", "crop:10,10"), count(1000), set()

    def has_followed():
        window.chain_dock.propose(parse_chain([f"linear:gain={next(gains) / 2000}", "crop:10,10"]))
        pictures.add(window.canvas.pane.picture.key.source)
        return len(pictures) > 3

    wait_until(has_followed)
    assert_agrees(result_of(window), tileloupe.process(PIXELS, written(window), "cpu"))


@pytest.mark.parametrize(("channels", "passing"), [(3, "select:0"), (8, "flip:vertical")])
def test_a_step_that_passes_quickly_is_not_shown_with_the_next_ones_channels(
    show, monkeypatch, channels, passing
):
    monkeypatch.setattr("tileloupe.gui.pipeline.handover._LONGEST_HOLD_S", 60)
    pixels = noise(200, 300, channels, "uint16")
    window = show(pixels)
    window.chain_dock.propose(parse_chain([passing]))
    window.canvas.grabFramebuffer()
    window.chain_dock.propose(parse_chain(["flip"]))
    window.display.show_alone(channels - 1)
    found, flipped = picture(window), show(pixels[:, ::-1])
    flipped.display.show_alone(channels - 1)
    np.testing.assert_array_equal(found, picture(flipped))


def test_the_old_picture_stays_in_its_place_until_a_crop_is_ready(qtbot):
    (may_go_on := threading.Event()).set()
    slow = tileloupe.step(reach=0)(lambda block: may_go_on.wait(30) and block)
    viewer = tileloupe.show(noise(1500, 1500), slow, block=False)
    window = viewer._window
    window.canvas.show_view(window.canvas.camera.view._replace(zoom=4, centre=(900, 900)))
    before = picture(window)
    may_go_on.clear()
    window.chain_dock.propose((*parse_chain(["crop:500,600"]), *window.store.session.chain))
    idle_for(0.4)
    np.testing.assert_array_equal(array_of(window.canvas.grabFramebuffer()), before)
    may_go_on.set()
    np.testing.assert_array_equal(picture(window), before)
    viewer.close()


def test_a_much_shrunk_slide_is_not_read_whole(show, tmp_path):
    window = show(write_sharing_tiles(tmp_path / "s.tif", 40000, True), "resize:0.02")
    assert "zoom in or export" in window.canvas.status.value.preview


def test_the_probe_and_before_follow_an_alignment(show, tmp_path):
    np.save(tmp_path / "fixed.npy", np.roll(PIXELS, (20, 30), (0, 1)))
    window = show(PIXELS, f"align:to={tmp_path / 'fixed.npy'}", size=(300, 200))
    values = ", ".join(map(str, PIXELS[50, 40]))
    assert probed(window, 70, 70).endswith(f"source (x 40, y 50) {values}   result {values}")
    change(window, reference=ORIGINAL)
    assert "largest difference 0," in window.similarity.lines[0]
