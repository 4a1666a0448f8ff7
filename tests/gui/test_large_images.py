import threading

import numpy as np
import pytest
import tifffile
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialogButtonBox

import tileloupe
from benchmarks.slides import write_sharing_tiles
from tests.gui.driving import array_of, hover, idle_for, picture, press, settle, wait_until
from tests.support import nodata_tag, noise, spoil_tile, whole, write_ome_set
from tileloupe.gui.pipeline import job_choice, layers
from tileloupe.gui.pipeline.pane import Phase
from tileloupe.interop.render.mosaic import BACKGROUND
from tileloupe.kernels.chain.syntax import parse_chain
from tileloupe.kernels.gl.texture import Texture
from tileloupe.tiles import pyramid_source, pyramid_store
from tileloupe.tiles.limits import Limits
from tileloupe.tiles.pyramid_build import PyramidBuild
from tileloupe.tiles.readers.tiff.page import PageRaster


@pytest.fixture
def tiff(tmp_path):
    def tiff(pixels, **options):
        tifffile.imwrite(tmp_path / "a.tif", pixels, tile=(256, 256), compression="zlib", **options)
        return tmp_path / "a.tif"

    return tiff


@pytest.fixture
def decoding(monkeypatch):
    """Notes each chunk of the finest level with its thread, and can hold those back."""

    class Decoding:
        def __init__(self):
            self.chunks, self.threads, self.allowed = [], set(), threading.Event()
            self.allowed.set()

    log, decode = Decoding(), PageRaster.decode

    def logged(raster, chunk):
        log.threads.add(threading.current_thread())
        if raster.size[0] == 100_000:
            log.chunks.append(chunk)
            log.allowed.wait(60)
        return decode(raster, chunk)

    monkeypatch.setattr(PageRaster, "decode", logged)
    yield log
    log.allowed.set()


@pytest.fixture(scope="module")
def slide(tmp_path_factory):
    return write_sharing_tiles(tmp_path_factory.mktemp("slide") / "s.tif", 100_000, True)


def now(window):
    return array_of(window.canvas.grabFramebuffer())


def test_a_slide_decodes_only_what_is_seen_in_workers_and_never_shows_a_hole(show, slide, decoding):
    window = show(slide, "invert", size=(500, 400))
    assert not decoding.chunks
    assert "zoom in for the exact result" in window.overlays.preview_mark.text()
    decoding.allowed.clear()
    window.canvas.zoom_to(1)
    assert not (now(window) == BACKGROUND).all(axis=2).any()
    wait_until(lambda: decoding.chunks and "refining" in window.overlays.preview_mark.text())
    first_x, first_y = decoding.chunks[0][:2]
    assert max(abs(first_x - 50_000), abs(first_y - 50_000)) < 400
    window.canvas.pan(-30_000, 0)
    assert not (now(window) == BACKGROUND).all(axis=2).any()
    under_way = len(decoding.chunks) + 6
    decoding.allowed.set()
    shown, chunks = picture(window), list(decoding.chunks)
    assert all(abs(chunk.x - 80_000) < 1300 for chunk in chunks[under_way:])
    assert len(chunks) < 100
    assert threading.main_thread() not in decoding.threads
    assert not window.overlays.preview_mark.isVisible()
    np.testing.assert_array_equal(shown, 255 - tileloupe.open(slide).read(79_750, 49_800, 500, 400))


@pytest.mark.parametrize(
    "strategy", ["cpu", "gl-batched", pytest.param("cuda-atlas", marks=pytest.mark.gpu)]
)
def test_a_slow_change_replaces_the_whole_view_and_then_refines(show, monkeypatch, strategy):
    window = show(np.full((1500, 1500), 40, np.uint8), strategy=strategy, size=(1000, 700))
    window.canvas.zoom_to(1)
    settle(window)
    monkeypatch.setattr(job_choice.TimeBudget, "tiles", lambda *_: 2)
    window.chain_dock.propose(parse_chain(["invert"]))
    seen, levels = [], set()
    while not window.canvas.is_settled:
        seen.append(np.unique(now(window)).tolist())
        levels.add(window.canvas.pane.visible[-1].job.level)
    assert all(values in ([40], [215]) for values in seen)
    assert seen[-1] == [215]
    assert len(levels) > 1


def test_zoomed_out_the_view_is_the_exports_own_pyramid(show, strategy_name, tmp_path):
    pixels, chain = noise(1024, 2048), ("threshold:level=200",)
    window = show(pixels, *chain, strategy=strategy_name, size=(256, 128))
    shown = picture(window)
    assert not window.overlays.preview_mark.isVisible()
    export(window, tmp_path / "a.tif")
    np.testing.assert_array_equal(shown, whole(tileloupe.open(tmp_path / "a.tif"), level=3))
    assert shown.mean() == pytest.approx(255 * 55 / 256, abs=1)


def test_halving_weights_by_alpha_and_leaves_missing_pixels_out(show):
    pixels = np.zeros((256, 256, 4), np.uint8)
    pixels[::2] = 255
    assert picture(show(pixels, size=(128, 128))).min() > 200
    values = np.where(np.arange(256) % 2, np.nan, np.arange(256)[:, None] // 128).astype("f4")
    assert np.unique(picture(show(values, size=(128, 128)))).tolist() == [0, 255]


def test_past_the_stated_number_of_tiles_the_view_is_a_marked_preview(show, monkeypatch):
    for name in ("EXACT_TILES_ON_GPU", "EXACT_TILES_IN_SOFTWARE"):
        monkeypatch.setattr(layers, name, 16)
    assert not show(noise(1024, 1024), size=(256, 256)).overlays.preview_mark.isVisible()
    window = show(noise(1025, 1024), size=(256, 256))
    assert (
        window.overlays.preview_mark.text()
        == "Preview at 1/4 resolution: zoom in for the exact result"
    )


def test_a_file_without_a_pyramid_shows_a_sketch_and_progress(show, tiff, tmp_path, monkeypatch):
    monkeypatch.setattr(pyramid_source, "_SMALL_PIXELS", 1000)
    monkeypatch.setattr(pyramid_store, "cache_folder", lambda: tmp_path / "cache")
    for name in ("EXACT_TILES_ON_GPU", "EXACT_TILES_IN_SOFTWARE"):
        monkeypatch.setattr(layers, name, 16)
    may_write, write = threading.Event(), pyramid_store.PyramidFile.write
    monkeypatch.setattr(
        pyramid_store.PyramidFile, "write", lambda *a: may_write.wait(60) and write(*a)
    )
    window = show(noise(9, 9), "auto-levels", size=(256, 256))
    window.browser.open([tiff(np.kron([[10, 200], [90, 10]], np.ones((1024, 1024))).astype("u1"))])
    wait_until(
        lambda: (
            window.status_bar.pyramid.isVisible()
            and "Preview" in window.overlays.preview_mark.text()
        )
    )
    wait_until(lambda: now(window)[64, 192, 0] == 255)
    may_write.set()
    assert picture(window)[64::128, 64::128, 0].tolist() == [[0, 255], [107, 0]]
    wait_until(lambda: not window.status_bar.pyramid.isVisible())
    assert len(list((tmp_path / "cache").iterdir())) == 1


def test_a_pyramid_reaches_one_pane_although_the_other_has_failed(
    show, tiff, tmp_path, monkeypatch
):
    monkeypatch.setattr(pyramid_source, "_SMALL_PIXELS", 1000)
    monkeypatch.setattr(pyramid_store, "cache_folder", lambda: tmp_path / "cache")
    for name in ("EXACT_TILES_ON_GPU", "EXACT_TILES_IN_SOFTWARE"):
        monkeypatch.setattr(layers, name, 16)
    may_build, run = threading.Event(), PyramidBuild.run
    monkeypatch.setattr(PyramidBuild, "run", lambda *a: may_build.wait(60) and run(*a))
    window = show(noise(9, 9), "invert:channels=[2]", size=(256, 256))
    press(window, "B")
    window.browser.open([tiff(np.full((2048, 2048), 200, np.uint8))])
    wait_until(lambda: window.notice.text)
    idle_for(0.3)
    may_build.set()
    wait_until(lambda: window.canvas.panes.versus.second.phase is Phase.SETTLED, 10)
    assert now(window)[128, 64, 0] == 200


@pytest.fixture
def peak_texture_bytes(monkeypatch):
    live, peak, start, close = {}, [0], Texture.__init__, Texture.close

    def started(texture, width, height, dtype):
        live[texture] = width * height * 4 * dtype.itemsize
        peak[0] = max(peak[0], sum(live.values()))
        start(texture, width, height, dtype)

    monkeypatch.setattr(Texture, "__init__", started)
    monkeypatch.setattr(Texture, "close", lambda texture: (live.pop(texture, 0), close(texture)))
    return peak


@pytest.mark.parametrize(("tiles", "is_exact"), [(16, False), (200, True)])
def test_budgets_hold_through_a_pan(show, tiff, peak_texture_bytes, tiles, is_exact):
    pixels = np.tile(noise(512, 512, 1)[..., 0], (8, 8))
    limits = Limits(host_cache=16 * 256**2, gpu_cache=tiles * 4 * 256**2)
    window = show(
        tiff(pixels), "dilate:radius=1", strategy="gl-batched", size=(200, 200), limits=limits
    )
    for zoom in (0.2, 0.6, 1):
        window.canvas.zoom_to(zoom)
        for _ in range(3):
            window.canvas.pan(-100 * zoom, 150 * zoom)
            shown = picture(window)
            assert window.store.session.cursor.file.cache.held_bytes <= limits.host_cache
    assert peak_texture_bytes[0] <= limits.gpu_cache
    if is_exact:
        x, y, _, _ = window.canvas.camera.viewport.image_region
        expected = tileloupe.process(
            pixels[y - 1 : y + 201, x - 1 : x + 201], "dilate:radius=1", "cpu"
        )
        np.testing.assert_array_equal(shown[..., 0], expected[1:-1, 1:-1])
    else:
        assert "the GPU budget of 4 MiB holds no more" in window.overlays.preview_mark.text()


def test_a_budget_that_fits_nothing_is_refused_clearly(show):
    window = show(noise(600, 600), limits=Limits(gpu_cache=1000))
    assert "raise --gpu-cache" in window.notice.text


@pytest.mark.parametrize(("width", "height", "channels"), [(50, 50, 3), (257, 3, 1)])
def test_rows_of_odd_length_reach_the_screen_exactly(
    show, tmp_path, displaying_name, width, height, channels
):
    pixels = noise(height, width, channels)
    np.save(tmp_path / "a.npy", pixels)
    window = show(tmp_path / "a.npy", strategy=displaying_name, size=(width + 64, height + 64))
    window.canvas.zoom_to(1)
    np.testing.assert_array_equal(picture(window)[32:-32, 32:-32, :channels], pixels)


def test_a_damaged_tile_is_marked_and_the_rest_shows(show, tiff):
    pixels = noise(512, 512) // 2
    path = tiff(pixels)
    spoil_tile(path, 3)
    window = show(path, size=(512, 512))
    shown = picture(window)
    np.testing.assert_array_equal(shown[:256], pixels[:256])
    assert (shown[256:, 256:, 0] == 255).mean() == pytest.approx(0.25, abs=0.01)
    assert "a.tif (at x 256, y 256): it is damaged" in window.notice.text


def test_a_missing_member_is_marked_and_the_other_channels_show(show, tmp_path):
    paths = write_ome_set(tmp_path, np.full((3, 64, 64), 99, np.uint8))
    paths[1].unlink()
    window = show(paths[0], size=(64, 64))
    assert {tuple(c) for c in picture(window).reshape(-1, 3)} == {(99, 0, 99), (255, 38, 38)}
    assert "missing" in window.notice.text


def test_contrast_fits_the_result_holds_still_under_a_slider_and_changes_no_data(show, qtbot):
    window = show(np.array([[100, 150, 220, 300]], np.uint16), size=(64, 64))

    def greys(*filters):
        window.chain_dock.propose(parse_chain(filters))
        return picture(window)[32, 8::16, 0].tolist()

    assert greys() == [0, 64, 153, 255]
    hover(window.canvas, 24, 32)
    wait_until(lambda: window.status_bar.probe.text() == "x 1, y 0: source 150")
    assert greys("invert") == [255, 191, 102, 0]
    assert greys("convolve:matrix=[[1]]") == [0, 64, 153, 255]
    assert greys("convolve:matrix=[[1.2]]")[1] == 102
    fields = window.image_bar.limits
    for field, text in ((fields.low, "0"), (fields.high, "510")):
        field.selectAll()
        qtbot.keyClicks(field, text)
    qtbot.keyClick(fields.high, Qt.Key.Key_Return)
    assert greys() == [50, 75, 110, 150]


def test_nodata_is_drawn_as_missing(show, tiff):
    window = show(
        tiff(np.array([[7, -1, 9, 9]], np.int16), extratags=[nodata_tag("-1")]), size=(64, 64)
    )
    assert picture(window)[32, 8:48:16].tolist() == [[0] * 3, [255, 0, 255], [255] * 3]


def test_sliders_and_channel_picks_choose_what_is_shown(show, tiff, qtbot, strategy_name):
    values = np.arange(2 * 3 * 6, dtype=np.uint8).reshape(2, 3, 6)
    stack = np.broadcast_to(values[..., None, None], (2, 3, 6, 64, 64))
    path = tiff(stack, ome=True, metadata={"axes": "TZCYX"})
    window = show(path, "invert:channels=[5]", strategy=strategy_name, size=(64, 64))
    bar = window.image_bar
    assert picture(window)[9, 9].tolist() == [0, 1, 2]
    bar.sliders[0].setValue(1)
    assert now(window)[9, 9].tolist() in ([0, 1, 2], [18, 19, 20])
    window.playback.axis = 1
    qtbot.keyClick(window.canvas, ".")
    assert picture(window)[9, 9].tolist() == [24, 25, 26]
    for channel, is_shown in ((0, False), (2, False), (5, True)):
        window.display.tick(channel, is_shown)
    window.display.set_colour(5, (255, 0, 0))
    assert picture(window)[9, 9].tolist() == [255 - 29, 25, 0]
    bar.channel.setCurrentIndex(5)
    assert picture(window)[9, 9].tolist() == [28] * 3


def test_a_filter_that_mixes_channels_is_not_shown_on_a_part_of_them(show):
    window = show(noise(64, 64, 6), "saturation")
    window.display.tick(5, True)
    settle(window)
    assert "saturation: it mixes neighbouring channels" in window.notice.text
    assert "not the result of the current settings" in window.overlays.preview_mark.text()


def test_the_user_picks_the_series(show, tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif", ome=True) as writer:
        writer.write(np.full((9, 9), 10, np.uint8))
        writer.write(np.full((20, 20), 70, np.uint8), metadata={"Name": "<b>well</b>"})
    window = show(tmp_path / "a.tif", size=(64, 64))
    assert window.image_bar.series.itemText(1) == "1: <b>well</b>"
    window.image_bar.series.activated.emit(1)
    wait_until(lambda: window.canvas.source.width == 20)
    assert picture(window)[32, 32, 0] == 70


@pytest.mark.parametrize("count", [1, 2])
def test_a_picked_series_is_not_sought_in_the_next_file(show, tmp_path, count):
    for name, series in (("a.tif", 2), ("b.tif", count)):
        with tifffile.TiffWriter(tmp_path / name, ome=True) as writer:
            for side in (9, 20)[:series]:
                writer.write(np.zeros((side, side), np.uint8))
    window, other = (show(tmp_path / name, size=(64, 64)) for name in ("a.tif", "b.tif"))
    window.image_bar.series.activated.emit(1)
    window.store.set(window.store.session.with_next_image(other.store.session.cursor.image))
    settle(window)
    assert window.store.session.cursor.series == 0


def export(window, path, as_shown=False, area=0, waits=True):
    window.exports.ask_to_export(as_shown)
    dialog = window.exports.dialog
    dialog.path.setText(str(path))
    dialog.area.setCurrentIndex(area)
    dialog.findChild(QDialogButtonBox).button(QDialogButtonBox.StandardButton.Save).click()
    if waits:
        wait_until(lambda: not window.exports.exporter.is_busy)
    return dialog


def test_export_as_shown_of_the_view_is_the_picture(show, tiff, tmp_path):
    pixels = noise(5, 300 * 400, 1, "uint16").reshape(5, 300, 400) // 50
    window = show(tiff(pixels, ome=True, metadata={"axes": "CYX"}), "gaussian", size=(200, 100))
    window.display.tick(4, True)
    window.canvas.zoom_to(1)
    shown = picture(window)
    export(window, tmp_path / "a.png", as_shown=True, area=1)
    assert np.abs(whole(tileloupe.open(tmp_path / "a.png")).astype(int) - shown).max() <= 1
    assert window.notice.text.startswith("Exported")


def test_the_dialog_replaces_nothing_unasked_and_never_the_input(show, tiff, tmp_path):
    window = show(tiff(noise(9, 9)))
    (tmp_path / "b.tif").write_text("earlier")
    for name, complaint in (("a.tif", "is an input"), ("b.tif", "tick the box"), ("c", "must end")):
        dialog = export(window, tmp_path / name)
        assert complaint in dialog.complaint.text()
        dialog.reject()
    assert (tmp_path / "b.tif").read_text() == "earlier"


def test_an_export_runs_in_the_background_and_can_be_cancelled(show, slide, tmp_path):
    window = show(slide, size=(200, 200))
    export(window, tmp_path / "a.tif", waits=False)
    wait_until(window.status_bar.export.isVisible)
    window.canvas.zoom_to(1)
    settle(window)
    window.status_bar.export.cancel.click()
    wait_until(lambda: "cancelled" in window.notice.text)
    assert not list(tmp_path.iterdir())


def test_contrast_widens_over_frames_and_suits_the_whole_image_unless_asked(show, tiff, qtbot):
    stack = np.zeros((2, 1024, 1024), np.uint16) + np.arange(1024, dtype=np.uint16) % 5
    stack[1, :200] = 4000
    window = show(tiff(stack, metadata={"axes": "ZYX"}), size=(64, 64))

    def white():
        settle(window)
        return window.display.display.ranges[0][1]

    assert white() == 4
    window.canvas.zoom_to(2)
    window.playback.step(1)
    assert white() == 4000
    window.chain_dock.propose(parse_chain(["convolve:matrix=[[1]]"]))
    assert white() == 4000
    qtbot.keyClick(window.canvas, "a")
    assert white() == 4


def test_damage_is_kept_out_of_the_contrast_and_marked_as_far_as_filters_spread_it(show, tiff):
    path = tiff(30000 + noise(512, 512, 1, "uint16")[..., 0] % 101)
    spoil_tile(path, 3)
    window = show(path, "box:radius=20", size=(512, 512))
    assert window.display.display.ranges[0][0] > 30000
    is_striped = (picture(window) == (255, 38, 38)).all(axis=2)
    assert np.flatnonzero(is_striped.any(axis=0))[0] == 256 - 20
