"""The race of a scene's routes, in the same short steps as that of the strategies."""

from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from statistics import median
from time import perf_counter
from typing import Any

from tileloupe.interop.engine import Engine
from tileloupe.interop.lab.machine import describe_machine
from tileloupe.interop.lab.results import RaceResult, Report, Result, Unavailable
from tileloupe.interop.render.difference import PixelDifference
from tileloupe.interop.scenes.moment import Moment
from tileloupe.interop.scenes.route import Route, open_route, reduced_size, refusals
from tileloupe.interop.scenes.scene import NUMPY, Scene
from tileloupe.interop.timing.frames import FrameTime, milliseconds_since
from tileloupe.interop.timing.race import FAILURES, Pause, Race, Steps, Summary
from tileloupe.interop.timing.stages import FRAME_STAGES, TimedStage
from tileloupe.kernels.errors import reason_for
from tileloupe.tiles.background import in_background, result_of
from tileloupe.tiles.pixels import PixelFormat
from tileloupe.tiles.series import Size

DEFAULT_SIZE = 1920, 1080
_MOMENT = Moment(seconds=1)
_CHECKED_EVERY = 7
_SPLITS, _TRANSFERS = 5, 21


class SceneLab:
    """A benchmark of one scene's routes, which times them and checks their pixels.

    The engine's GL context must be current for every step, and when the steps are abandoned.
    """

    def __init__(
        self, engine: Engine, scene: type[Scene], size: Size, names: Sequence[str] = ()
    ) -> None:
        """With no names, every CUDA route races, and NumPy runs only if none of them can."""
        self._engine, self._scene, self._size = engine, scene, size
        refused = refusals(scene, engine.devices)
        if not names:
            names = list(scene.routes)
            if len(refused) == len(scene.routes):
                names.append(NUMPY)
        self._results: list[Result] = [Unavailable(n, refused[n]) for n in names if n in refused]
        self._runners = [name for name in names if name not in refused]
        self._doing, self._share = "", 0.0
        self.frames: list[FrameTime] = []

    @property
    def report(self) -> Report:
        machine, scene = describe_machine(self._engine.devices), self._scene.name
        return Report(machine, "x".join(map(str, self._size)), [], list(self._results), scene=scene)

    def _pause(self, *awaited: Future[Any]) -> Pause:
        return Pause(self._doing, self._share, awaited)

    def steps(self) -> Steps[None]:
        race, routes = Race(self._runners, self.frames.append), dict[str, Route]()
        with ExitStack() as stack:

            def timed_frame(name: str) -> Steps[FrameTime]:
                self._doing, self._share = f"{self._scene.name}, {name}", 0.7 * race.share_done
                if name not in routes:
                    size = reduced_size(self._size) if name == NUMPY else self._size
                    route = open_route(self._scene, name, size, self._engine.devices)
                    routes[name] = stack.enter_context(closing(route))
                try:
                    yield self._pause(*routes[name].compiling())
                    return routes[name].frame(self._engine.timer, _MOMENT)
                except FAILURES:
                    routes[name].close()
                    raise

            yield from race.steps(timed_frame)
            finished: list[Result] = [Unavailable(*each) for each in race.withdrawn.items()]
            for name, frames in race.frames.items():
                self._doing, self._share = f"the stages of {name}", self._share + 0.3 / len(routes)
                try:
                    result = RaceResult(name, frames[-1].tiles, Summary.of(frames))
                    finished.append((yield from self._with_details(result, routes[name])))
                except FAILURES as error:
                    finished.append(Unavailable(name, reason_for(error)))
            self._results += finished

    def _with_details(self, result: RaceResult, route: Route) -> Steps[RaceResult]:
        timer, scene, splits, transfers_ms = self._engine.timer, route.scene, [], []
        for _ in range(_SPLITS):
            yield self._pause()
            render_ms = self._time_gl(partial(scene.render, _MOMENT))
            stages_ms = timer.split_work(route.work(_MOMENT))
            render_ms += self._time_gl(partial(scene.finish, _MOMENT))
            splits.append(stages_ms | {TimedStage.RENDER: render_ms})
        for _ in range(_TRANSFERS):
            yield self._pause()
            scene.render(_MOMENT)
            transfers_ms.append(timer.time(route.work(_MOMENT, with_kernel=False)).elapsed_ms)
        return replace(
            result,
            comparison=None if route.name == NUMPY else (yield from self._compare(route)),
            stages_ms={
                s: median(each[s] for each in splits) for s in (*FRAME_STAGES, TimedStage.RENDER)
            },
            transfer_ms=median(transfers_ms),
            size=scene.size,
        )

    def _time_gl(self, draw: "partial[None]") -> float:
        self._engine.devices.drain()
        start = perf_counter()
        draw()
        self._engine.devices.drain()
        return milliseconds_since(start)

    def _compare(self, route: Route) -> Steps[PixelDifference]:
        scene, step = route.scene, _CHECKED_EVERY
        route.frame(self._engine.timer, _MOMENT)
        found = scene.picture.read()[::step, ::step]
        scene.render(_MOMENT)
        reference = in_background(
            partial(scene.reference, scene.read_for_reference(), _MOMENT, step)
        )
        yield self._pause(reference)
        expected = scene.expected_picture(result_of(reference), _MOMENT, step)
        return PixelDifference.of(expected, found, PixelFormat.of(found))
