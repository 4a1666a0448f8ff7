"""What it costs to get depth and float targets from GL to CUDA, with nothing else in the frame.

python -m benchmarks.transfers
"""

import re
from contextlib import ExitStack, closing
from statistics import median

import numpy as np

from tileloupe.gui.application import offscreen_context
from tileloupe.interop import mapped
from tileloupe.interop.engine import Engine
from tileloupe.interop.scenes.ports import (
    DepthCapturePort,
    DirectPort,
    HostPort,
    PixelBufferPort,
    Port,
)
from tileloupe.interop.timing.frames import TimedWork
from tileloupe.kernels.gl.api import GL
from tileloupe.kernels.gl.formats import BY_NAME
from tileloupe.kernels.gl.texture import Framebuffer, GlImage, Renderbuffer, Texture

SIZE = 1920, 1080
_FRAMES = 200
_MOVE_TO_HOST = re.compile(r"from VIDEO memory to (HOST|DMA|SYSTEM)", re.IGNORECASE)


def moves_to_host(frame) -> int:
    """How often the driver's debug log tells of one, in a few frames."""
    messages = []
    listener = GL.GLDEBUGPROC(lambda *given: messages.append(str(given[5][: given[4]])))
    switches = GL.GL_DEBUG_OUTPUT, GL.GL_DEBUG_OUTPUT_SYNCHRONOUS
    GL.glDebugMessageCallback(listener, None)
    GL.glDebugMessageControl(GL.GL_DONT_CARE, GL.GL_DONT_CARE, GL.GL_DONT_CARE, 0, None, True)
    for switch in switches:
        GL.glEnable(switch)
    try:
        for _ in range(10):
            frame()
    finally:
        for switch in switches:
            GL.glDisable(switch)
    return sum(bool(_MOVE_TO_HOST.search(message)) for message in messages)


def measure(engine: Engine, framebuffer: Framebuffer, name: str, ports: list[Port]) -> float:
    device, touched = engine.devices.require_cuda().device, Texture(1, 1, BY_NAME["GL_RGBA8"])

    def transfer() -> None:
        sent = {port: shared for port in ports if (shared := port.send())}
        with mapped(*sent.values(), stream=int(device.stream)) as views:
            for port, view in zip(sent, views, strict=True):
                port.plane(view)

    def frame() -> float:
        framebuffer.draw_into()
        GL.glClearDepth(np.random.default_rng().random())
        GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)
        return engine.timer.time(TimedWork(name, 0, transfer, touched)).elapsed_ms

    moves = moves_to_host(frame)
    elapsed_ms = median(frame() for _ in range(_FRAMES))
    print(f"{name:<36} {elapsed_ms:7.3f} ms, {moves} moves to host memory logged")
    for owned in (*ports, touched):
        owned.close()
    return elapsed_ms


def main() -> None:
    with offscreen_context(), closing(Engine()) as engine, ExitStack() as stack:
        device = engine.devices.require_cuda().device
        print(f"{device.name}, {SIZE[0]}x{SIZE[1]}")

        def targets(*names: str, is_renderbuffer: bool) -> tuple[Framebuffer, list[GlImage]]:
            kind = Renderbuffer if is_renderbuffer else Texture
            made = [kind(*SIZE, BY_NAME[name]) for name in names]
            for each in (*made, framebuffer := Framebuffer(made)):
                stack.callback(each.close)
            return framebuffer, made

        drawn, (_, depth) = targets("GL_RGBA8", "GL_DEPTH24_STENCIL8", is_renderbuffer=True)
        blit_ms = measure(engine, drawn, "depth, Capture", [DepthCapturePort(drawn.name)])
        buffer_ms = measure(engine, drawn, "depth, pixel buffer", [PixelBufferPort(depth)])
        measure(engine, drawn, "depth, host", [HostPort(device, depth, True, False)])
        print(f"Capture is {buffer_ms / blit_ms:.1f} times as fast as the pixel buffer")
        for kind, is_renderbuffer in (("renderbuffers", True), ("textures", False)):
            drawn, maps = targets("GL_RGBA32F", "GL_RGBA32F", is_renderbuffer=is_renderbuffer)
            measure(engine, drawn, f"two RGBA32F, {kind}", list(map(DirectPort, maps)))
        measure(engine, drawn, "two RGBA32F, pixel buffers", list(map(PixelBufferPort, maps)))
        measure(
            engine, drawn, "two RGBA32F, host", [HostPort(device, m, True, False) for m in maps]
        )


if __name__ == "__main__":
    main()
