"""The two questions that the lab exists for, answered from a report."""

from collections.abc import Sequence
from typing import NamedTuple

from tileloupe.interop.lab.results import RaceResult, Report, format_factor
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
    """The two strategies that the words compare."""
    results: Sequence[RaceResult] = ()
    """Those two and their near relatives, slowest first."""


def answers(report: Report) -> list[Answer]:
    ranked = ranking(report)
    return [_per_tile_or_batched(ranked), _shader_or_cuda(ranked)]


def _per_tile_or_batched(ranked: list[RaceResult]) -> Answer:
    question, by_name = "Per tile or batched?", {result.strategy: result for result in ranked}
    for family in _FAMILIES:
        if family[0] in by_name and family[1] in by_name:
            sides = {"Per tile": by_name[family[0]], "Batched": by_name[family[1]]}
            return _answer(question, sides, [r for r in ranked if r.strategy in family])
    return Answer(question, "No such pair was measured")


def _shader_or_cuda(ranked: list[RaceResult]) -> Answer:
    question = "GL shader or CUDA?"
    shader, cuda = (
        next((result for result in ranked if result.strategy.startswith(api)), None)
        for api in ("gl-", "cuda-")
    )
    shown = [r for r in ranked if r.strategy in _SHADERS or r is shader or r is cuda]
    if shader and cuda:
        return _answer(question, {"The GL shader": shader, "CUDA": cuda}, shown)
    return Answer(
        question, f"{'CUDA' if shader or not cuda else 'GL'} did not run", None, shown[::-1]
    )


def _answer(question: str, sides: dict[str, RaceResult], shown: list[RaceResult]) -> Answer:
    (title, fast), (_, slow) = sorted(sides.items(), key=lambda side: side[1].summary.median_ms)
    factor = format_factor(slow.summary.median_ms / fast.summary.median_ms)
    words = "They tie" if is_tie(fast, slow) else f"{title} is {factor} as fast"
    return Answer(question, words, (fast.strategy, slow.strategy), shown[::-1])
