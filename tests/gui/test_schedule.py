from dataclasses import replace

import numpy as np
import pytest

from tileloupe.gui.pipeline.job_choice import LayerState, TimeBudget, refining_job, replacing_job
from tileloupe.gui.pipeline.layers import Capacity, plan_layers
from tileloupe.gui.session.camera import MAX_ZOOM, Camera, View
from tileloupe.interop.render.viewport import Viewport
from tileloupe.kernels.chain.syntax import parse_chain
from tileloupe.kernels.evaluate.job import Job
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


def test_the_time_budget_follows_the_measured_cost_and_starts_in_the_centre():
    time_budget, full = TimeBudget(64, budget_ms=40), layer(0)
    assert refining_job([full], time_budget).regions == full.job.regions
    time_budget.learn(full.job, 16 * 40)
    assert refining_job([full], time_budget).regions == ((768, 768, 512, 512),)
    assert refining_job([layer(0, "gaussian:sigma=64")], time_budget).tile_count == 1


def test_a_light_chain_s_fixed_cost_is_not_multiplied_by_a_heavy_one():
    time_budget, heavy = TimeBudget(32, budget_ms=25), layer(0, "gaussian:sigma=40").job
    untried_ms = time_budget.expected_ms(heavy)
    time_budget.learn(layer(0).job, 900)
    assert time_budget.expected_ms(layer(0).job) == pytest.approx(900)
    assert time_budget.expected_ms(heavy) == untried_ms
    time_budget.learn(heavy, 9 * untried_ms)
    assert time_budget.expected_ms(heavy) == pytest.approx(9 * untried_ms)


def test_new_settings_start_on_the_finest_level_that_one_frame_can_cover():
    time_budget, layers = TimeBudget(20, budget_ms=40), [layer(3), layer(1), layer(0)]
    assert replacing_job(layers, time_budget, can_wait=False).level == 1
    layers[1] = layer(1, is_ready=False)
    assert replacing_job(layers, time_budget, can_wait=True) is None
    assert replacing_job(layers, time_budget, can_wait=False).level == 3


def test_the_camera_cannot_lose_the_image():
    camera = Camera(View(), screen=(400, 300), image=(100, 100))
    camera = replace(camera, view=camera.zoomed_to(1e9))
    camera = replace(camera, view=camera.panned(-1e9, 1e9))
    assert camera.zoom == MAX_ZOOM
    assert camera.viewport.screen_region(Job.whole(blank(100, 100), ()).view).area == 16 * 16
