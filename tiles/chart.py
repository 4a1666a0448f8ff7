"""The generated test chart: every pattern crosses tile borders, so a seam would show."""

import numpy as np

from tileloupe.tiles.pixels import Pixels
from tileloupe.tiles.source import ArraySource

CHART_NAME = "Test chart"
CHART_SIZE = 2048
_BAND = 320
_BAR_COLOURS = np.array(
    [
        (235, 235, 235),
        (240, 200, 40),
        (40, 200, 220),
        (60, 180, 90),
        (210, 70, 190),
        (225, 60, 50),
        (50, 90, 225),
        (20, 20, 20),
    ],
    np.uint8,
)


def chart_source() -> ArraySource:
    chart = np.full((CHART_SIZE, CHART_SIZE, 4), 255, np.uint8)
    chart[..., :3] = _star_and_rings()
    chart[:_BAND, :, :3] = _slanted_bars()
    chart[-_BAND : -_BAND // 2, :, :3] = _frequency_sweep()
    chart[-_BAND // 2 :, :, :3] = (np.arange(CHART_SIZE) * 256 // CHART_SIZE)[:, None]
    return ArraySource(chart, CHART_NAME)


def _star_and_rings() -> Pixels:
    """A spoke star amid rings, over a colour gradient with a little grain."""
    along = np.linspace(-1, 1, CHART_SIZE, dtype="f4")
    x, y = along[None, :], along[:, None]
    radius = np.hypot(x, y)
    rings = 0.82 + 0.18 * np.sign(np.sin(radius * radius * 90))
    gradient = np.stack(np.broadcast_arrays(130 + 95 * x, 135 + 85 * y, 165 - 70 * x), axis=-1)
    grain = np.random.default_rng(0).integers(-8, 9, radius.shape, np.int8)
    background = gradient * rings[..., None] + grain[..., None]
    spokes = 128 + 110 * np.clip(np.sin(24 * np.arctan2(y, x)) * radius * 40, -1, 1)
    pattern: Pixels = np.where((radius < 0.5)[..., None], spokes[..., None], background)
    return pattern


def _slanted_bars() -> Pixels:
    y, x = np.ogrid[:_BAND, :CHART_SIZE]
    bars: Pixels = _BAR_COLOURS[(x + y // 2) // 200 % len(_BAR_COLOURS)]
    return bars


def _frequency_sweep() -> Pixels:
    x = np.arange(CHART_SIZE)
    return np.where(np.sin(x * x / 5200) >= 0, 230, 25)[:, None]
