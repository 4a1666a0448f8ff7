"""What a report says of the machine."""

import platform
import re
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

from tileloupe.interop.devices import Devices
from tileloupe.tiles.background import core_count
from tileloupe.tiles.version import VERSION


def describe_machine(devices: Devices) -> dict[str, str | None]:
    device = devices.cuda.device if devices.cuda else None
    return {
        "system": f"{platform.system()} {platform.machine()}",
        "processor": _processor(),
        "cores": str(core_count()),
        "memory": f"{psutil.virtual_memory().total / 2**30:.0f} GiB",
        "tileloupe": VERSION,
        "python": platform.python_version(),
        "gl_renderer": devices.renderer.name,
        "gl_version": devices.renderer.version,
        "cuda_device": device.name if device else None,
        "nvrtc_version": device.compiler.version if device else None,
        "opencl_device": devices.opencl.devices[0].name if devices.opencl else None,
    }


@cache
def _processor() -> str | None:
    with suppress(OSError):  # On Linux, `platform` knows only the architecture.
        if found := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text()):
            return found[1]
    return platform.processor() or None
