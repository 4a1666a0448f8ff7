"""Helpers that tests in several folders share."""

import os
import subprocess
import sys
from concurrent.futures import wait
from pathlib import Path

import numpy as np

from tileloupe.kernels.cpu import CpuEvaluator, apply_chain
from tileloupe.kernels.image_info import Excerpt
from tileloupe.kernels.job import Job
from tileloupe.kernels.statistics.measure import Measurements
from tileloupe.kernels.syntax import parse_chain
from tileloupe.tiles.pixels import quantize, to_rgba
from tileloupe.tiles.source import bounds_of

ROOT = Path(__file__).parents[1]


def noise(height, width, channels=3, dtype="uint8", seed=0):
    random, dtype = np.random.default_rng(seed), np.dtype(dtype)
    shape = height, width, channels
    if dtype.kind == "f":
        return random.random(shape).astype(dtype)
    return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def run_frame(engine, strategy, job):
    wait(strategy.compiling(job, tuned=True))
    strategy.prepare(job)
    return engine.timer.run(strategy, job)


def measured_chain(source, filters):
    return Measurements(source).measured(parse_chain(filters), CpuEvaluator())


def filtered(engine, strategy, source, *filters):
    """The RGBA tiles that a strategy makes of a whole image."""
    job = Job.whole(source, measured_chain(source, filters))
    run_frame(engine, strategy, job)
    return strategy.results.read(job.view)


def untiled(source, *filters):
    """The cpu backend's result on the image in one piece."""
    image = Excerpt(source.format, source.width, source.height, region=bounds_of(source))
    values = apply_chain(source.read(*image.region), image, measured_chain(source, filters))
    return quantize(values, source.format)


def reference(source, *filters):
    return to_rgba(untiled(source, *filters), source.format)


def assert_agrees(found, expected, dtype=None):
    """Within 1 level; for floats and wide integers, 1e-4 of the largest magnitude or one step."""
    dtype = np.dtype(dtype or expected.dtype)
    assert found.shape == expected.shape
    present = np.isfinite(expected)
    np.testing.assert_array_equal(np.isfinite(found), present)
    found, expected = found[present].astype(float), expected[present].astype(float)
    largest = np.abs(expected).max(initial=0)
    if dtype.kind == "f":
        tolerance = largest * max(1e-4, float(np.finfo(dtype).eps))
    else:
        tolerance = 1 if dtype.itemsize < 4 else max(1, 1e-4 * largest)
    assert np.abs(found - expected).max(initial=0) <= tolerance


def run_python(*arguments, cwd=ROOT, **environment):
    """Run a fresh interpreter on this checkout. A variable given as None is unset."""
    path = os.pathsep.join(filter(None, (str(ROOT), os.environ.get("PYTHONPATH"))))
    variables = os.environ | {"PYTHONPATH": path} | environment
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        env={name: value for name, value in variables.items() if value is not None},
        capture_output=True,
        text=True,
        timeout=180,
    )
