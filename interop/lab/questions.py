"""The two questions that the lab exists for, answered from a report."""

from collections.abc import Sequence
from typing import NamedTuple

from tileloupe.interop.lab.results import RaceResult, Report, format_factor, format_ms
from tileloupe.interop.lab.verdict import is_tie, ranking

# The first family that ran answers the question. Each has its per-tile way first.
_FAMILIES = (
    ("cuda-per-tile", "cuda-batched", "cuda-atlas"),
    ("opencl-per-tile", "opencl-batched"),
    ("gl-per-tile", "gl-batched"),
)
_SHADERS = "gl-batched", "gl-compute"


class Answer(NamedTuple):
    """A question, its answer in words, and the results that give it."""

    question: str
    words: str
    pair: tuple[str, str] | None = None
    """The two strategies that the words compare, the faster first."""
    results: Sequence[RaceResult] = ()
    """Those two and their near relatives, slowest first."""
    reason: str = ""


def answers(report: Report) -> list[Answer]:
    ranked = ranking(report)
    return [_per_tile_or_batched(ranked), _shader_or_cuda(ranked, report)]


def _per_tile_or_batched(ranked: list[RaceResult]) -> Answer:
    question, by_name = "Per tile or batched?", {result.strategy: result for result in ranked}
    for family in _FAMILIES:
        if family[0] in by_name and family[1] in by_name:
            sides = {"Per tile": by_name[family[0]], "Batched": by_name[family[1]]}
            answer = _answer(question, sides, [r for r in ranked if r.strategy in family])
            return answer._replace(reason=_on_hand_overs(*sides.values()))
    return Answer(question, "No such pair was measured")


def _shader_or_cuda(ranked: list[RaceResult], report: Report) -> Answer:
    question = "GL shader or CUDA?"
    shader, cuda = (
        next((result for result in ranked if result.strategy.startswith(api)), None)
        for api in ("gl-", "cuda-")
    )
    shown = [r for r in ranked if r.strategy in _SHADERS or r is shader or r is cuda]
    if shader and cuda:
        answer = _answer(question, {"The GL shader": shader, "CUDA": cuda}, shown)
        return answer._replace(reason=_on_sharing(cuda, report))
    lacking = "CUDA" if shader or not cuda else "GL"
    has_run = any(result.strategy.startswith(lacking.lower()) for result in report.headline)
    words = f"{lacking} gave no right picture" if has_run else f"{lacking} did not run"
    return Answer(question, words, None, shown[::-1])


def _on_hand_overs(per_tile: RaceResult, batched: RaceResult) -> str:
    maps = per_tile.summary.maps_per_frame
    if maps <= 1 or batched.summary.maps_per_frame != 1:
        return ""
    return (
        f"Per tile, the GPU passes from GL and back {maps} times a frame, at "
        f"{format_ms(per_tile.summary.median_ms / maps)} ms a tile. Batched, it does so once."
    )


def _on_sharing(cuda: RaceResult, report: Report) -> str:
    alone = next((r for r in report.headline if r.strategy == "cuda-compute-only"), None)
    if report.gl_work_ms or not alone or alone.summary.median_ms >= cuda.summary.median_ms:
        return ""
    share = 1 - alone.summary.median_ms / cuda.summary.median_ms
    return (
        f"CUDA's kernels alone take {format_ms(alone.summary.median_ms)} ms. The other {share:.0%} "
        f"of {cuda.strategy} is getting the pixels to GL. A shader hands nothing over."
    )


def _answer(question: str, sides: dict[str, RaceResult], shown: list[RaceResult]) -> Answer:
    (title, fast), (_, slow) = sorted(sides.items(), key=lambda side: side[1].summary.median_ms)
    factor = format_factor(slow.summary.median_ms / fast.summary.median_ms)
    words = (
        "They tie, within their spread" if is_tie(fast, slow) else f"{title} is {factor} as fast"
    )
    return Answer(question, words, (fast.strategy, slow.strategy), shown[::-1])
