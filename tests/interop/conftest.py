from contextlib import ExitStack, closing

import pytest

from tests.support import gl_image
from tileloupe.kernels.gl.texture import Framebuffer


@pytest.fixture
def own(engine):
    """Close a GL object when the test ends, with the context still current."""
    with ExitStack() as stack:
        yield lambda thing: stack.enter_context(closing(thing))


@pytest.fixture
def framebuffer(own):
    """Make one of the named formats. Its targets are in `.targets`."""

    def framebuffer(*names, size=(40, 30), is_renderbuffer=True, samples=0):
        targets = [own(gl_image(n, size, is_renderbuffer, samples)) for n in names]
        made = own(Framebuffer(targets))
        made.targets = targets
        made.draw_into()
        return made

    return framebuffer
