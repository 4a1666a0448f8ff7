import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
import tifffile

from tests.support import noise, spoil_tile
from tileloupe.tiles import pyramid_source, pyramid_store
from tileloupe.tiles.cache import PixelCache
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.errors import TileloupeError
from tileloupe.tiles.image import ImageFile
from tileloupe.tiles.limits import Limits, parse_size
from tileloupe.tiles.loader import TileLoader
from tileloupe.tiles.pyramid_build import PyramidBuild
from tileloupe.tiles.readers.tiff.page import PageRaster
from tileloupe.tiles.sketch import rough_pixels, sketch_level
from tileloupe.tiles.source import ArraySource, bounds_of

PIXELS = noise(1100, 2100, 1)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def test_the_cache_drops_the_least_recent_and_holds_its_budget():
    cache, made = PixelCache(300, 1000), []
    for key in "abcadab":
        cache.get(key, lambda key=key: made.append(key) or np.zeros(100, np.uint8))
        assert cache.held_bytes <= 300
    assert "".join(made) == "abcdb"


def test_threads_share_one_decode():
    cache, made, release = PixelCache(300, 1000), [], threading.Event()

    def make():
        made.append(release.wait())
        return np.zeros(1)

    with ThreadPoolExecutor(4) as pool:
        results = [pool.submit(cache.get, "key", make) for _ in range(4)]
        release.set()
    assert len({id(each.result()) for each in results}) == len(made) == 1


def test_the_loader_keeps_the_order_and_drops_what_is_no_longer_wanted(monkeypatch):
    monkeypatch.setattr("tileloupe.tiles.loader._MAX_WORKERS", 1)
    loader, started, release = TileLoader(), [], threading.Event()

    def reads(keys):
        return {key: lambda key=key: (started.append(key), release.wait()) for key in keys}

    loader.want(reads("abc"))
    wait_until(lambda: started)
    loader.want(reads("dc"))
    release.set()
    wait_until(lambda: not loader.is_busy)
    assert started == ["a", "d", "c"]
    assert [key for key, _ in iter(loader.take, None)] == ["d", "c"]


@pytest.mark.parametrize(
    ("text", "size"), [("512M", 2**29), (" 1.5 GiB", 3 * 2**29), ("2gb", 2**31)]
)
def test_sizes_as_people_type_them(text, size):
    assert parse_size(text, "--x") == size


@pytest.mark.parametrize("text", ["512", "-1G", "0M", "lots"])
def test_a_size_needs_its_unit(text):
    with pytest.raises(TileloupeError, match=r"--x is .* such as 512M"):
        parse_size(text, "--x")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(pyramid_source, "_SMALL_PIXELS", 1000)
    monkeypatch.setattr(pyramid_store, "cache_folder", lambda: tmp_path / "cache")
    return tmp_path / "cache"


def flat_file(folder, name="a.tif"):
    tifffile.imwrite(folder.parent / name, PIXELS[..., 0], tile=(256, 256), compression="zlib")
    return folder.parent / name


def built(path, **limits):
    file = ImageFile(path, Limits(**limits))
    source = file.stack(tolerant=True).source_at(0)
    assert source.stand_in(2) is None
    build, shares = PyramidBuild(file, source), [0]
    list(build.run(Token(shares.append)))
    file.cache.clear()
    return source, SimpleNamespace(share_done=shares[-1], remark=build.remark)


def assert_levels_are_right(source):
    for level in range(2, source.levels):
        assert source.stand_in(level) is source
        bounds = bounds_of(source, level)
        expected = ArraySource(PIXELS).read(*bounds, level)
        np.testing.assert_array_equal(source.read(*bounds, level), expected)


def test_a_pyramid_is_built_once_and_then_serves_without_the_file(folder):
    path = flat_file(folder)
    assert built(path)[1].share_done == 1
    source, again = built(path)
    assert again.share_done == 0
    path.unlink()
    assert_levels_are_right(source)


def test_a_changed_file_gets_a_new_pyramid_and_the_folder_keeps_its_cap(folder):
    for name in ("a.tif", "b.tif", "c.tif", "c.tif"):
        assert built(flat_file(folder, name), disk_cache=1_300_000)[1].share_done == 1
    sizes = [each.stat().st_size for each in folder.iterdir()]
    assert len(sizes) == 2
    assert sum(sizes) <= 1_300_000


@pytest.mark.parametrize("cap", [200_000, 1000])
def test_a_small_cap_keeps_fewer_levels_or_none(folder, cap):
    source, _ = built(flat_file(folder), disk_cache=cap)
    assert sum(each.stat().st_size for each in folder.glob("*")) <= cap
    assert_levels_are_right(source)


def test_a_damaged_pyramid_costs_no_pixel(folder):
    source, _ = built(flat_file(folder))
    (file,) = folder.iterdir()
    file.write_bytes(file.read_bytes()[:100] + b"\1" * (file.stat().st_size - 100))
    assert_levels_are_right(source)


def test_without_a_cache_folder_the_pyramid_stays_in_memory(folder):
    folder.write_text("in the way")
    source, build = built(flat_file(folder))
    assert "cannot be written" in build.remark
    assert_levels_are_right(source)


def test_a_pyramid_of_a_damaged_file_is_not_used_again(folder):
    path = flat_file(folder)
    spoil_tile(path, 3)
    built(path)
    assert [each.region for each in built(path)[0].damage_at(4)] == [(768, 0, 256, 256)]


@pytest.mark.parametrize("options", [{"tile": (64, 64)}, {"rowsperstrip": 8}])
def test_the_first_sketch_resembles_the_image(folder, options):
    ramp = np.add.outer(np.arange(1100) // 10, np.arange(2100) // 20).astype(np.uint8)
    tifffile.imwrite(folder.parent / "a.tif", ramp, compression="zlib", **options)
    source = ImageFile(folder.parent / "a.tif").stack().source_at(0)
    step = 1 << sketch_level(source)
    assert np.abs(rough_pixels(source, 0)[..., 0].astype(int) - ramp[::step, ::step]).max() <= 3


@pytest.mark.parametrize("planes", [3, 6])
@pytest.mark.parametrize("room", [1.5, 2.5, 5, 8])
def test_planes_of_one_strip_are_decoded_once_at_any_budget(tmp_path, monkeypatch, planes, room):
    saved = {"photometric": "minisblack", "compression": "zlib", "metadata": {"axes": "CYX"}}
    tifffile.imwrite(tmp_path / "a.ome.tif", np.zeros((planes, 100, 100), np.uint8), **saved)
    file = ImageFile(tmp_path / "a.ome.tif", Limits(host_cache=int(room * 100 * 100)))
    decoded, decode = [], PageRaster.decode
    monkeypatch.setattr(PageRaster, "decode", lambda *given: decoded.append(1) or decode(*given))
    for y in range(3):
        file.stack().source_at(0).read(0, y, 100, 1)
    assert len(decoded) == planes
