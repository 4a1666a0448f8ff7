"""What one frame of a strategy does, in order, worked out from what a race counted."""

from typing import NamedTuple

from tileloupe.interop.lab.results import RaceResult
from tileloupe.interop.timing.stages import TimedStage

_LAUNCHES = {
    "cuLaunchKernel": "launch",
    "clEnqueueNDRangeKernel": "launch",
    "glDispatchCompute": "dispatch",
    "glDrawArrays": "draw",
}


class FrameStep(NamedTuple):
    """One thing that a frame does."""

    word: str
    stage: TimedStage


class FrameOutline(NamedTuple):
    """The steps of a frame, and how often the frame goes through them."""

    steps: list[FrameStep]
    rounds: int

    def __str__(self) -> str:
        words = ", ".join(step.word for step in self.steps)
        return f"{words}; all that {self.rounds} times" if self.rounds > 1 else words


def outline_of(result: RaceResult) -> FrameOutline:
    maps, stages_ms = result.summary.maps_per_frame, result.stages_ms
    rounds, is_opencl = max(maps, 1), result.strategy.startswith("opencl")
    call = next((name for name in _LAUNCHES if result.calls.get(name)), "")
    is_on_host = result.strategy in ("cpu", "numpy")
    work = "compute on the host" if is_on_host else _LAUNCHES.get(call, "launch")
    if not is_on_host and (count := result.calls.get(call, 0) // rounds) > 1:
        work += f" \u00d7{count}"
    steps = [FrameStep(work, TimedStage.KERNELS)]
    wait, uploads = FrameStep("wait", TimedStage.WAITING), stages_ms.get(TimedStage.UPLOAD)
    if maps and is_opencl:
        steps = [FrameStep("acquire", TimedStage.MAP), *steps]
        steps.append(FrameStep("release", TimedStage.UNMAP))
    elif maps:
        steps = [FrameStep("map", TimedStage.MAP), *steps, wait]
        steps.append(FrameStep("unmap", TimedStage.UNMAP))
    elif uploads and not is_on_host:
        steps.append(wait)
    if is_opencl and rounds == 1:
        steps.append(wait)
    if stages_ms.get(TimedStage.CAPTURE):
        steps.insert(0, FrameStep("capture", TimedStage.CAPTURE))
    if uploads:
        steps.append(FrameStep("upload", TimedStage.UPLOAD))
    return FrameOutline(steps, rounds)
