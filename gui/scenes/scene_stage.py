"""What a scene's canvas runs: one route or two, or each in turn for a race."""

from dataclasses import dataclass, field
from time import monotonic

from tileloupe.interop.comparison import Comparison
from tileloupe.interop.engine import Engine
from tileloupe.interop.race import Race
from tileloupe.interop.scenes.moment import Moment
from tileloupe.interop.scenes.route import Route, best_route, open_route, reduced_size, refusals
from tileloupe.interop.scenes.scene import NUMPY, Scene
from tileloupe.interop.strategies import AUTO
from tileloupe.interop.timing import FrameTime
from tileloupe.kernels.errors import GpuError
from tileloupe.tiles.pixels import PixelFormat
from tileloupe.tiles.series import Size

_RECHECK_S = 1.0


@dataclass(frozen=True)
class SceneStep:
    routes: list[Route] = field(default_factory=list)
    """Those that have a new picture: A, and then any B."""
    frames: list[FrameTime] = field(default_factory=list)
    failure: str = ""
    finished_race: Race | None = None


class SceneStage:
    """It owns its engine, whose GL context must be current for every call but `start_race`."""

    def __init__(self, engine: Engine, scene: type[Scene]) -> None:
        self.engine, self.scene = engine, scene
        self.refused = refusals(scene, engine.devices)
        self.race: Race | None = None
        self.comparison: Comparison | None = None
        self._open: dict[tuple[int, str, Size], Route] = {}
        self._compared: object = None
        self._next_check = 0.0
        self._size: Size | None = None

    def start_race(self) -> None:
        self.race = Race(
            [name for name in self.scene.routes if name not in self.refused] or [NUMPY]
        )

    def advance(self, chosen: list[str], size: Size, moment: Moment) -> SceneStep:
        """It gives no route while a kernel is being compiled."""
        if self.race and size != self._size:  # All must have done the same work.
            self.start_race()
        self._size = size
        racer = self.race.current if self.race else None
        best = best_route(self.scene, self.refused)
        names = [racer] if racer else [best if name == AUTO else name for name in chosen]
        # Both at one size, so that their pictures and times can be compared.
        size = reduced_size(size) if NUMPY in names else size
        keys = [(side, name, size) for side, name in enumerate(names)]
        for key in [k for k in self._open if k not in keys and not (racer and k[2] == size)]:
            self._open.pop(key).close()
        routes, frames = [], []
        for key in keys:
            try:
                routes.append(self._route(key))
                if routes[-1].compiling():
                    return SceneStep()
                frames.append(routes[-1].frame(self.engine.timer, moment))
            except GpuError as error:
                return self._fail(key, str(error))
        self._compare(routes)
        return self._record(routes, frames) if racer else SceneStep(routes, frames)

    def _route(self, key: tuple[int, str, Size]) -> Route:
        if key not in self._open:
            self._open[key] = open_route(self.scene, key[1], key[2], self.engine.devices)
        return self._open[key]

    def _record(self, routes: list[Route], frames: list[FrameTime]) -> SceneStep:
        assert self.race
        counted = frames * self.race.record(frames[0])
        return SceneStep(routes, counted, finished_race=self._finished_race())

    def _finished_race(self) -> Race | None:
        race, self.race = self.race, self.race if self.race and self.race.current else None
        return None if self.race else race

    def _fail(self, key: tuple[int, str, Size], reason: str) -> SceneStep:
        if route := self._open.pop(key, None):
            route.close()
        if key[1] != NUMPY:  # So `auto` takes the next one, until the window is opened again.
            self.refused = {key[1]: reason} | self.refused
        if self.race:
            self.race.withdraw(reason)
        return SceneStep(failure=reason, finished_race=self._finished_race())

    def _compare(self, routes: list[Route]) -> None:
        if len(routes) < 2:
            self.comparison = self._compared = None
        elif routes != self._compared or monotonic() > self._next_check:
            first, second = (route.scene.picture.read() for route in routes)
            self.comparison = Comparison.of(first, second, PixelFormat.of(first))
            self._compared, self._next_check = routes, monotonic() + _RECHECK_S

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1].close()
        self.engine.close()
