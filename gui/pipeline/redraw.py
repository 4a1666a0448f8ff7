"""Drawing a settled view again, once its results have been computed again."""

from tileloupe.gui.pipeline.picture import VisibleLayer
from tileloupe.interop.gl.recording import GlRecording
from tileloupe.interop.render.halving import Halver


class Redraw:
    """The GL calls that halve and draw one whole layer.

    They hold until its pane draws anything else, or the framebuffer is replaced.
    """

    def __init__(self, halver: Halver, drawing: GlRecording) -> None:
        self._halver, self._drawing = halver, drawing
        self._halvings: list[GlRecording] = []

    def replay(self, layer: VisibleLayer, halvings_done: int = 0) -> None:
        results, job, halvings, _ = layer
        while len(self._halvings) < halvings:  # On first use, since most views are drawn once.
            self._halvings.append(recording := GlRecording())
            self._halver.halve(results, job, [job.view], len(self._halvings), recording.keep)
        for recording in (*self._halvings[halvings_done:], self._drawing):
            recording.replay()
