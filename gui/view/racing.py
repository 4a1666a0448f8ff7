"""A race on a pane's own view, and when a whole view in one frame is too much."""

from typing import Any

from tileloupe.gui.view.layers import Layers
from tileloupe.gui.view.picture import Picture
from tileloupe.gui.view.schedule import Allowance
from tileloupe.interop.engine import Engine
from tileloupe.interop.race import Race
from tileloupe.interop.strategy import Strategy
from tileloupe.interop.viewport import Viewport
from tileloupe.kernels.chain import Chain

_LONGEST_FREEZE_MS = 4000


class Racing:
    def __init__(self, engine: Engine, chain: Chain) -> None:
        self._engine = engine
        self._workload: object = None
        self.race = self._new_race(chain)

    def _new_race(self, chain: Chain) -> Race:
        refused = self._engine.reasons_against(chain)
        return Race([name for name in self._engine.strategies if name not in refused])

    def starts_over_for(self, layers: Layers, chain: Chain) -> bool:
        """All must have done the same work."""
        before, self._workload = self._workload, layers.jobs and layers.jobs[-1].workload
        if has_changed := before not in (None, self._workload):
            self.race = self._new_race(chain)
        return has_changed

    def racer(self, layers: Layers, picture: Picture | None, viewport: Viewport) -> str | None:
        """A race pauses for as long as a pan has left a hole in the picture."""
        is_in_view = not layers.jobs or layers.jobs[-1].regions
        is_covered = picture and any(each.is_whole for each in picture.visible(viewport))
        return self.race.current if is_covered or not is_in_view else None


def objection_to_whole_frame(
    strategy: Strategy[Any], layers: Layers, allowance: Allowance, racers: int
) -> str:
    job = layers.jobs[-1]
    if not job.regions:
        return "no tile is in view"
    if layers.sizes[-1] * racers > layers.room:
        return "a copy of this view for each strategy is past the GPU budget; zoom in"
    # Software GL draws in the window's own time, and a frame cannot be interrupted.
    is_in_software = strategy.devices.renderer.is_software and not strategy.computes_on_host
    if is_in_software and (expected_ms := allowance.expected_ms(job)) > _LONGEST_FREEZE_MS:
        return (
            f"all {job.tile_count} tiles in one frame would hold the window for about "
            f"{expected_ms / 1000:.0f} s; zoom in, or use tileloupe bench"
        )
    return ""
