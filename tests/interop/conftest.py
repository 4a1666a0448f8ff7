from contextlib import ExitStack, closing

import pytest

from tileloupe.interop.gl.formats import BY_NAME
from tileloupe.interop.gl.render_targets import Framebuffer, Target


@pytest.fixture
def own(engine):
    """Close a GL object when the test ends, with the context still current."""
    with ExitStack() as stack:
        yield lambda thing: stack.enter_context(closing(thing))


@pytest.fixture
def framebuffer(own):
    """Make one of the named formats. Its targets are in `.targets`."""

    def framebuffer(*names, size=(40, 30), is_renderbuffer=True, samples=0):
        targets = [own(Target(size, BY_NAME[f"GL_{n}"], is_renderbuffer, samples)) for n in names]
        made = own(Framebuffer(targets))
        made.targets = targets
        made.draw_into()
        return made

    return framebuffer
