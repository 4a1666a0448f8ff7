"""Whether there is anywhere to show a window. It loads no Qt."""

import os
import sys


def has_display() -> bool:
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))
