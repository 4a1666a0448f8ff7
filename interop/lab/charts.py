"""The report's charts as SVG, and the colours that the window's charts share with them."""

import math
from collections.abc import Sequence
from itertools import cycle

from tileloupe.interop.lab.results import RaceResult, Report, format_ms
from tileloupe.interop.scenes import SCENES
from tileloupe.interop.scenes.route import summaries
from tileloupe.interop.strategies import STRATEGIES
from tileloupe.interop.timing.stages import FRAME_STAGES, TimedStage

_PALETTE = (
    *("#d55e00", "#e69f00", "#009e73", "#8fb800", "#8c510a", "#cc79a7", "#0072b2"),
    *("#56b4e9", "#882255", "#7b61ff", "#888888", "#44aa99", "#b3a2e8"),
)
STRATEGY_COLOURS = dict(zip(STRATEGIES, cycle(_PALETTE)))
_ROUTES = dict.fromkeys(name for scene in SCENES.values() for name in summaries(scene))
STRATEGY_COLOURS |= zip(_ROUTES, cycle(_PALETTE[2::2] + _PALETTE[:2]))
STAGE_COLOURS = dict(
    zip(
        FRAME_STAGES,
        ("#999999", "#cc79a7", "#d55e00", "#009e73", "#e69f00", "#0072b2"),
        strict=True,
    )
)
_WIDTH, _ROW = 860, 24


def sentence_of(name: str, scene: str) -> str:
    """What a strategy or a scene's route does. A newer report may name one that has none here."""
    if scene:
        return summaries(SCENES[scene]).get(name, "")
    return STRATEGIES[name].summary if name in STRATEGIES else ""


def stage_shares(result: RaceResult) -> dict[TimedStage, float]:
    """Each stage's share of a frame. Their own times add up to more than the frame's."""
    total_ms = sum(result.stages_ms.get(stage, 0) for stage in FRAME_STAGES) or 1
    return {stage: result.stages_ms.get(stage, 0) / total_ms for stage in FRAME_STAGES}


def stages_in(results: Sequence[RaceResult]) -> list[TimedStage]:
    return [s for s in FRAME_STAGES if s is not TimedStage.CAPTURE or any(r.size for r in results)]


def _text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return (
        f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" fill="currentColor">{words}</text>'
    )


def _box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def _svg(height: int, parts: Sequence[str]) -> str:
    return f'<svg viewBox="0 0 {_WIDTH} {height}" font-size="13" role="img">{"".join(parts)}</svg>'


def stage_bars(results: Sequence[RaceResult]) -> str:
    left, width, parts = 150.0, 620, []
    for index, stage in enumerate(stages_in(results)):
        x = left + 110 * index
        parts += [_box(x, 4, 12, 12, STAGE_COLOURS[stage]), _text(x + 18, 15, stage)]
    results = sorted(results, key=lambda result: result.summary.median_ms)
    for row, result in enumerate(results, 1):
        x, y = left, row * _ROW + 4
        length = width * result.summary.median_ms / results[-1].summary.median_ms
        parts.append(_text(left - 8, y + 14, result.strategy, "end"))
        parts.append(_text(left + length + 8, y + 14, f"{format_ms(result.summary.median_ms)} ms"))
        for stage, share in stage_shares(result).items():
            parts.append(_box(x, y, share * length, 18, STAGE_COLOURS[stage]))
            x += share * length
    return _svg(_ROW * (len(results) + 1) + 6, parts)


def sweep_lines(report: Report) -> str:
    """Both axes are logarithmic: fixed cost is the flat part, and cost per tile the slope."""
    left, top, width, height = 72, 12, 590, 330
    counts = sorted({result.tiles for result in report.measured})
    decades = [math.log10(result.summary.median_ms) for result in report.measured]
    low, high = math.floor(min(decades)), math.floor(max(decades)) + 1

    def x_of(tiles: int) -> float:
        return left + width * math.log(tiles / counts[0]) / math.log(counts[-1] / counts[0])

    def y_of(decade: float) -> float:
        return top + height * (high - decade) / (high - low)

    parts = [_text(x_of(tiles), top + height + 18, str(tiles), "middle") for tiles in counts]
    parts.append(_text(left + width / 2, top + height + 36, "tiles", "middle"))
    for decade in range(low, high + 1):
        parts.append(_box(left, y_of(decade), width, 1, "#8884"))
        parts.append(_text(left - 6, y_of(decade) + 4, f"{10.0**decade:g} ms", "end"))
    for row, (name, sweep) in enumerate(report.sweeps.items()):
        points = " ".join(
            f"{x_of(r.tiles):.1f},{y_of(math.log10(r.summary.median_ms)):.1f}" for r in sweep
        )
        colour, y = STRATEGY_COLOURS[name], top + row * _ROW
        parts.append(
            f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"/>'
        )
        parts += [
            _box(left + width + 24, y, 12, 12, colour),
            _text(left + width + 42, y + 11, name),
        ]
    return _svg(top + height + 44, parts)
