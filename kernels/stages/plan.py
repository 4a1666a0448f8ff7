"""From a chain to its stages."""

from itertools import groupby
from threading import Lock

from tileloupe.kernels.chain.steps import Chain, enabled_steps
from tileloupe.kernels.stages.segment import SegmentStage
from tileloupe.kernels.stages.stage import Boundary, Stage

_KEPT_SUCCESSORS = 6
_planning = Lock()


def stage_after(start: Stage, chain: Chain) -> Stage:
    """The stage that gives the chain's result. Raises FilterError if the chain does not suit.

    Chains that begin alike get the same first stages, and so find what is cached for those.
    """
    stage = start
    for is_boundary, steps in groupby(enabled_steps(chain), lambda step: step.filter.is_boundary):
        for own in [(step,) for step in steps] if is_boundary else [tuple(steps)]:
            stage = _successor(stage, own)
    return stage


def _successor(before: Stage, steps: Chain) -> Stage:
    with _planning:
        known = before.successors
        known[steps] = stage = known.pop(steps, None) or _new_stage(before, steps)
        if len(known) > _KEPT_SUCCESSORS:
            del known[next(iter(known))]
    return stage


def _new_stage(before: Stage, steps: Chain) -> Stage:
    if isinstance(declared := steps[0].filter, Boundary):
        values = steps[0].resolved(before.shape.image)
        with steps[0].named_in_errors():
            stage = declared.stage(before, **values)
    else:
        stage = SegmentStage(before, steps)
    stage.chain = before.chain + steps
    return stage
