"""What a scene's canvas runs: one route or two."""

from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from time import monotonic
from typing import Any

from tileloupe.interop.engine import Engine
from tileloupe.interop.render.difference import PixelDifference
from tileloupe.interop.scenes.moment import Moment
from tileloupe.interop.scenes.route import Route, best_route, open_route, reduced_size, refusals
from tileloupe.interop.scenes.scene import NUMPY, Scene
from tileloupe.interop.strategies import AUTO
from tileloupe.interop.timing.frames import FrameTime
from tileloupe.kernels.errors import GpuError
from tileloupe.tiles.pixels import PixelFormat
from tileloupe.tiles.series import Size

_RECHECK_S = 1.0

_RouteKey = tuple[int, str, Size]
"""The side, the route's name, and the size."""


@dataclass(frozen=True)
class SceneStep:
    """What one paint of a scene did."""

    scene: type[Scene]
    routes: list[Route] = field(default_factory=list)
    """Those that have a new picture: A, and then any B."""
    frames: list[FrameTime] = field(default_factory=list)
    awaited: Sequence[Future[Any]] = ()
    """The kernels that are still being compiled, if there is no picture for that reason."""
    failure: str = ""


class SceneRunner:
    """The owner of a scene's engine and routes, which runs their frames.

    The engine's GL context must be current for every call.
    """

    def __init__(self, engine: Engine, scene: type[Scene]) -> None:
        self.engine, self.scene = engine, scene
        self.refused = refusals(scene, engine.devices)
        self.comparison: PixelDifference | None = None
        self._open: dict[_RouteKey, Route] = {}
        self._compared: object = None
        self._next_check = 0.0
        self._size, self._moment = (0, 0), Moment()

    def advance(self, chosen: list[str], size: Size, moment: Moment) -> SceneStep:
        """Run one frame of the chosen routes."""
        self._size, self._moment = size, moment
        best = best_route(self.scene, self.refused)
        return self._run([best if name == AUTO else name for name in chosen])

    def _run(self, names: list[str]) -> SceneStep:
        # Both at one size, so that their pictures and times can be compared.
        size = reduced_size(self._size) if NUMPY in names else self._size
        keys = [(side, name, size) for side, name in enumerate(names)]
        for key in [k for k in self._open if k not in keys]:
            self._open.pop(key).close()
        routes, frames = [], []
        for key in keys:
            try:
                routes.append(self._route(key))
                if awaited := routes[-1].compiling():
                    return SceneStep(self.scene, awaited=awaited)
                frame = routes[-1].frame(self.engine.timer, self._moment)
                frames.append(replace(frame, tiles=0))  # A scene is one picture.
            except GpuError as error:
                return self._fail(key, str(error))
        self._compare(routes)
        return SceneStep(self.scene, routes, frames)

    def _route(self, key: _RouteKey) -> Route:
        if key not in self._open:
            self._open[key] = open_route(self.scene, key[1], key[2], self.engine.devices)
        return self._open[key]

    def _fail(self, key: _RouteKey, reason: str) -> SceneStep:
        if route := self._open.pop(key, None):
            route.close()
        if key[1] != NUMPY:  # So `auto` takes the next one, until the scene is opened again.
            self.refused = {key[1]: reason} | self.refused
        return SceneStep(self.scene, failure=reason)

    def _compare(self, routes: list[Route]) -> None:
        if len(routes) < 2:
            self.comparison = self._compared = None
        elif routes != self._compared or monotonic() > self._next_check:
            first, second = (route.scene.picture.read() for route in routes)
            self.comparison = PixelDifference.of(first, second, PixelFormat.of(first))
            self._compared, self._next_check = routes, monotonic() + _RECHECK_S

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1].close()
        self.engine.close()
