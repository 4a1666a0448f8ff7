import numpy as np

from tileloupe.gui.camera import MAX_ZOOM, Camera
from tileloupe.gui.schedule import FRAME_BUDGET_MS, Allowance, view_job
from tileloupe.interop.mosaic import Viewport
from tileloupe.kernels.job import Job
from tileloupe.kernels.syntax import parse_chain
from tileloupe.tiles.source import ArraySource


def blank(width, height):
    return ArraySource(np.broadcast_to(np.uint8(0), (height, width)))


def test_the_level_is_the_finest_within_the_tile_limit():
    def level(side):
        return view_job(blank(side, side), (), Viewport(900, 900, 0, 0, 900 / side), 16384).level

    assert [level(8192), level(8193), level(40_000)] == [0, 1, 3]


def test_the_allowance_follows_the_measured_cost_and_the_chain():
    job, stale, allowance = Job.whole(blank(2048, 2048), ()), np.ones((8, 8), int), Allowance(64)
    assert allowance.regions(stale, job) == job.regions
    allowance.learn(job, 8 * FRAME_BUDGET_MS)
    assert allowance.regions(stale, job) == ((0, 1024, 2048, 256),)
    heavy = Job.whole(job.source, parse_chain(["gaussian:sigma=64"]))
    assert allowance.regions(stale, heavy) == ((0, 1024, 256, 256),)
    stale[0, 7] = 2
    assert allowance.regions(stale, heavy) == ((1792, 0, 256, 256),)


def test_the_camera_cannot_lose_the_image():
    camera = Camera()
    camera.resize(400, 300)
    camera.show_image(100, 100)
    camera.zoom_to(1e9)
    camera.pan(-1e9, 1e9)
    assert camera.zoom == MAX_ZOOM
    assert camera.viewport.screen_region(Job.whole(blank(100, 100), ()).view).area == 16 * 16
