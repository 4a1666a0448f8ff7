import numpy as np
import pytest

from tileloupe.gui.view.camera import MAX_ZOOM, Camera
from tileloupe.gui.view.layers import Capacity, plan_layers
from tileloupe.gui.view.schedule import Allowance, LayerState, refining_job, replacing_job
from tileloupe.interop.viewport import Viewport
from tileloupe.kernels.job import Job
from tileloupe.kernels.syntax import parse_chain
from tileloupe.tiles.grid import tiles_touching
from tileloupe.tiles.source import ArraySource


def blank(width, height):
    return ArraySource(np.broadcast_to(np.uint8(0), (height, width)))


def layer(level, *filters, is_ready=True):
    job = Job.whole(blank(2048, 2048), parse_chain(filters), level)
    shape = tiles_touching(job.view)[:1:-1]
    return LayerState(job, np.ones(shape, bool), np.full(shape, is_ready))


def test_a_view_ends_at_full_resolution_while_that_is_within_the_tile_limit():
    def levels(side):
        viewport, capacity = Viewport(1024, 1024, 0, 0, 1024 / side), Capacity(4096, 32768, 2**35)
        return [
            job.level for job in plan_layers(blank(side, side), (), (), viewport, capacity).jobs
        ]

    assert [levels(1024), levels(16384), levels(16385)] == [[2, 0], [6, 4, 0], [7, 6, 4]]


def test_the_allowance_follows_the_measured_cost_and_starts_in_the_centre():
    allowance, full = Allowance(64, budget_ms=40), layer(0)
    assert refining_job([full], allowance).regions == full.job.regions
    allowance.learn(full.job, 16 * 40)
    assert refining_job([full], allowance).regions == ((768, 768, 512, 512),)
    assert refining_job([layer(0, "gaussian:sigma=64")], allowance).tile_count == 1


def test_a_light_chain_s_fixed_cost_is_not_multiplied_by_a_heavy_one():
    allowance, heavy = Allowance(32, budget_ms=25), layer(0, "gaussian:sigma=40").job
    untried_ms = allowance.expected_ms(heavy)
    allowance.learn(layer(0).job, 900)
    assert allowance.expected_ms(layer(0).job) == pytest.approx(900)
    assert allowance.expected_ms(heavy) == untried_ms
    allowance.learn(heavy, 9 * untried_ms)
    assert allowance.expected_ms(heavy) == pytest.approx(9 * untried_ms)


def test_new_settings_start_on_the_finest_level_that_one_frame_can_cover():
    allowance, layers = Allowance(20, budget_ms=40), [layer(3), layer(1), layer(0)]
    assert replacing_job(layers, allowance, can_wait=False).level == 1
    layers[1] = layer(1, is_ready=False)
    assert replacing_job(layers, allowance, can_wait=True) is None
    assert replacing_job(layers, allowance, can_wait=False).level == 3


def test_the_camera_cannot_lose_the_image():
    camera = Camera()
    camera.resize(400, 300)
    camera.show_image(100, 100)
    camera.zoom_to(1e9)
    camera.pan(-1e9, 1e9)
    assert camera.zoom == MAX_ZOOM
    assert camera.viewport.screen_region(Job.whole(blank(100, 100), ()).view).area == 16 * 16
