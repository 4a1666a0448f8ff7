"""What an export decodes, filters and holds. Work is counted, never timed."""

import os
import tracemalloc
from collections import Counter

import numpy as np
import pytest
import tifffile
from scipy import ndimage

from tests.support import assert_agrees, noise, untiled, whole
from tileloupe.kernels.cpu.chain import PreparedChain
from tileloupe.kernels.statistics.similarity import compare
from tileloupe.tiles import spill
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.image import ImageFile
from tileloupe.tiles.limits import MIB, Limits
from tileloupe.tiles.readers.tiff.page import PageRaster
from tileloupe.tiles.source import ArraySource
from tileloupe.tiles.spill import Spill

SMALL_CACHE = Limits(host_cache=2 * MIB)
PLANES = {"ome": True, "photometric": "minisblack", "metadata": {"axes": "CYX"}}
STRIPS = {"compression": "zlib", "rowsperstrip": 64}


@pytest.fixture
def decodes(monkeypatch):
    counts, decode = Counter(), PageRaster.decode

    def counted(self, chunk):
        counts[self._file.path.name, self._offsets[0], chunk] += 1
        return decode(self, chunk)

    monkeypatch.setattr(PageRaster, "decode", counted)
    return counts


@pytest.fixture
def filtered(monkeypatch):
    """The shape of each piece that the cpu backend is given, which then stays as it is."""
    shapes = []

    def counted(_chain, pixels, _image, part, output):
        shapes.append(pixels.shape)
        output[...] = pixels[part]

    monkeypatch.setattr(PreparedChain, "apply", counted)
    return shapes


@pytest.mark.parametrize("name", ["a.tif", "a.npy"])
def test_strips_of_many_planes_are_decoded_once(run, tmp_path, decodes, name):
    planes = noise(9, 600, 2500, "u2") // 4096
    image = run(planes, name, "erode:radius=1", saved=PLANES | STRIPS, limits=SMALL_CACHE)
    assert (len(decodes), max(decodes.values())) == (90, 1)
    found = np.moveaxis(whole(image), 2, 0) if name == "a.npy" else tifffile.imread(tmp_path / name)
    np.testing.assert_array_equal(found, ndimage.grey_erosion(planes, (1, 3, 3), mode="nearest"))


@pytest.mark.parametrize("orientation", [1, 6])
def test_very_wide_strips_are_decoded_once(run, decodes, orientation):
    pixels = noise(640, 9000) // 64
    saved = STRIPS | {"extratags": [(274, 3, 1, orientation)]}
    image = run(pixels, "a.npy", "invert", saved=saved, limits=SMALL_CACHE)
    assert (len(decodes), max(decodes.values())) == (10, 1)
    np.testing.assert_array_equal(whole(image), ~np.rot90(pixels, -(orientation == 6)))


def test_comparing_decodes_strips_once(tmp_path, decodes):
    for name in ("a.tif", "b.tif"):
        tifffile.imwrite(tmp_path / name, np.ones((640, 5000), "u2"), **STRIPS)
    compare(*(ImageFile(tmp_path / name, SMALL_CACHE).stack() for name in ("a.tif", "b.tif")))
    assert (len(decodes), max(decodes.values())) == (20, 1)


def test_without_room_on_disk_strips_are_decoded_again(run, monkeypatch):
    def refuse(**_):
        raise OSError("no space left")

    monkeypatch.setattr(spill, "TemporaryFile", refuse)
    pixels = noise(640, 5000) // 64
    image = run(pixels, "a.npy", "invert", saved=STRIPS, limits=SMALL_CACHE)
    np.testing.assert_array_equal(whole(image), ~pixels)


def test_the_spill_gives_any_part_and_forgets_the_oldest():
    pieces = [noise(9, 700, 10, "u2", seed) for seed in range(5)]
    ring = Spill(limit=3 * pieces[0].nbytes)
    for key, piece in enumerate(pieces):
        assert ring.write(key, piece, room=2**40)
    assert [key in ring for key in range(5)] == [False, False, True, True, True]
    for key in (2, 3, 4):
        np.testing.assert_array_equal(ring.read(key, Rect(0, 0, 700, 9)), pieces[key])
        part = ring.read(key, Rect(250, 2, 300, 5), (9, 1, 4))
        np.testing.assert_array_equal(part, pieces[key][2:7, 250:550, [9, 1, 4]])


def test_a_forked_child_does_not_share_the_spill(monkeypatch):
    ring = Spill(limit=MIB)
    ring.write("a", noise(2, 2), room=MIB)
    monkeypatch.setattr(os, "getpid", lambda: -1)
    assert ring.read("a", Rect(0, 0, 2, 2)) is None


@pytest.mark.parametrize("name", ["a.tif", "a.npy"])
def test_the_halos_share_does_not_grow_with_the_channels(run, filtered, name):
    def overhead(channels):
        filtered.clear()
        pixels = np.broadcast_to(np.uint16(1), (1300, 1300, channels))
        run(pixels, name, "gaussian:sigma=64", compression="none" if name == "a.tif" else None)
        return sum(map(np.prod, filtered)) / pixels.size

    assert overhead(20) == overhead(4) < 3


def test_a_small_region_with_a_wide_halo_takes_memory_for_a_few_channels(run, filtered):
    pixels = np.broadcast_to(np.arange(100, dtype="u2"), (2400, 2400, 100))
    tracemalloc.start()
    image = run(pixels, "a.npy", *["gaussian:sigma=64"] * 4, region=Rect(1100, 1100, 256, 256))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert filtered == [(2304, 2304, 4)] * 25
    assert peak < 400 * MIB
    np.testing.assert_array_equal(whole(image), pixels[:256, :256])


@pytest.mark.parametrize("backend", ["cpu", "gl", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_groups_of_channels_give_what_the_whole_image_gives(run, tmp_path, backend):
    pixels = noise(600, 560, 10, "u2") // 2
    np.save(tmp_path / "flat.npy", noise(600, 560, 10, "u2", seed=1) // 64 + 9000)
    chain = [
        "clahe:channels=[4,7]",  # First, since a computed value may fall into either of two bins.
        f"flat-field:flat={tmp_path / 'flat.npy'}",
        "white-balance:red=0.5,blue=1.5",
        "box:radius=40,channels=[0,5,9]",
    ]
    found = whole(run(pixels, "a.npy", *chain, backend=backend, region=Rect(7, 9, 550, 590)))
    assert_agrees(found, untiled(ArraySource(pixels), *chain)[9:599, 7:557])
