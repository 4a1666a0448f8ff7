"""The race in plain words, worked out from its figures."""

from collections.abc import Iterator

from tileloupe.interop.lab.results import RaceResult, Report, format_ms, format_tiles
from tileloupe.interop.scenes.scene import NUMPY
from tileloupe.interop.strategies import DISPLAYING
from tileloupe.interop.timing.stages import FRAME_STAGES, SHARING_STAGES, TimedStage

_LEAST_NOISE = 0.02
# A steep filter may flip a few pixels on any backend.
_MOST_WRONG_SHARE = 1e-3
_PAIRS = ("cuda-batched", "cuda-per-tile"), ("opencl-batched", "opencl-per-tile")


def is_tie(first: RaceResult, second: RaceResult) -> bool:
    """Whether the medians differ by no more than the noise: either's interquartile range."""
    a, b = first.summary, second.summary
    noise_ms = max(a.spread_ms, b.spread_ms, _LEAST_NOISE * max(a.median_ms, b.median_ms))
    return abs(a.median_ms - b.median_ms) <= noise_ms


def is_right(result: RaceResult) -> bool:
    found = result.comparison
    return not found or found.beyond_tolerance <= _MOST_WRONG_SHARE * found.pixels


def _against(first: RaceResult, second: RaceResult) -> str:
    if is_tie(first, second):
        return f"ties with {second.strategy}"
    factor = second.summary.median_ms / first.summary.median_ms
    if factor < 1:
        return f"takes {1 / factor:.2f} times as long as {second.strategy}"
    return f"is {factor:.{1 if factor > 1.5 else 2}f} times as fast as {second.strategy}"


def ranking(report: Report) -> list[RaceResult]:
    """The headline's results that show a picture and gave the right pixels, fastest first."""
    wrong = {result.strategy for result in report.measured if not is_right(result)}
    usable = (
        result
        for result in report.headline
        if result.strategy not in wrong and (report.scene or result.strategy in DISPLAYING)
    )
    return sorted(usable, key=lambda result: result.summary.median_ms)


def verdict(report: Report) -> list[str]:
    wrong = {result.strategy: result for result in report.measured if not is_right(result)}
    lines = [
        f"{r.strategy} gave wrong pixels{where}: {r.comparison}."
        for r in wrong.values()
        for where in ["" if report.scene else f" at {r.tiles} tiles"]
    ]
    by_name = {r.strategy: r for r in report.headline if r.strategy not in wrong}
    if report.scene:
        return lines + _on_routes(list(by_name.values()))
    if not (ranked := ranking(report)):
        return lines
    best = ranked[0]
    ties = [other.strategy for other in ranked[1:] if is_tie(best, other)]
    slower = [other for other in ranked[1:] if other.strategy not in ties]
    rivals = [f"ties with {', '.join(ties)}"] if ties else []
    if slower:
        rivals.append(_against(best, slower[0]))
    cost = f"{format_ms(best.summary.median_ms)} ms for {format_tiles(best.tiles)}"
    lines.append(
        f"Use {best.strategy} here: {cost}." + (f" It {', and '.join(rivals)}." if rivals else "")
    )

    for api, title in (("cuda", "CUDA"), ("opencl", "OpenCL")):
        fastest = next((result for result in ranked if result.strategy.startswith(api)), None)
        alone = None if report.gl_work_ms else by_name.get(f"{api}-compute-only")
        if fastest and alone and alone.summary.median_ms < fastest.summary.median_ms:
            share = 1 - alone.summary.median_ms / fastest.summary.median_ms
            lines.append(
                f"With {title}, use {fastest.strategy}: {format_ms(fastest.summary.median_ms)} ms, "
                f"of which {share:.0%} is getting the pixels to GL. The kernels alone take "
                f"{format_ms(alone.summary.median_ms)} ms."
            )
        elif fastest and fastest.stages_ms:
            sharing_ms = sum(fastest.stages_ms.get(stage, 0) for stage in SHARING_STAGES)
            share = sharing_ms / sum(fastest.stages_ms.get(stage, 0) for stage in FRAME_STAGES)
            lines.append(
                f"With {title}, use {fastest.strategy}: {format_ms(fastest.summary.median_ms)} ms. "
                f"By its stages, {share:.0%} of that is getting the pixels to GL."
            )
    for batched, per_tile in _PAIRS:
        if batched in by_name and per_tile in by_name:
            lines.append(f"{batched} {_against(by_name[batched], by_name[per_tile])}.")
    return [*lines, *_caveats(report)]


def _caveats(report: Report) -> Iterator[str]:
    if not report.filters:
        yield "That is for a plain copy. Filters can change the order, so race your own chain too."
    ran, asked = (
        any(result.strategy.startswith(("cuda", "opencl")) for result in results)
        for results in (report.measured, report.results)
    )
    if asked and not ran:
        yield "No CUDA or OpenCL strategy could run, so this says nothing about sharing."


def _on_routes(results: list[RaceResult]) -> list[str]:
    lines = [
        f"{r.strategy} is the NumPy reference at reduced size, and says nothing about sharing."
        for r in results
        if r.strategy == NUMPY
    ]
    ranked = sorted((r for r in results if r.strategy != NUMPY), key=lambda r: r.summary.median_ms)
    if not ranked:
        return lines
    best, *others = ranked
    rivals = "".join(f" It {_against(best, other)}." for other in others)
    lines.append(f"Use {best.strategy} here: {format_ms(best.summary.median_ms)} ms.{rivals}")
    if best.transfer_ms:
        transfers = ", ".join(f"{format_ms(r.transfer_ms)} ms by {r.strategy}" for r in ranked)
        lines.append(f"Without the kernel, the transfer takes {transfers}.")
        lines.append(
            f"GL's own drawing takes a further {format_ms(best.stages_ms[TimedStage.RENDER])} ms."
        )
    return lines
