"""Depth from your own framebuffer into a CuPy array, without leaving the GPU."""

from OpenGL import GL
from PySide6.QtGui import QGuiApplication, QOffscreenSurface, QOpenGLContext
from PySide6.QtOpenGL import QOpenGLFramebufferObject

from tileloupe.interop import Capture, mapped

# A stand-in for your renderer. Any toolkit's context and any framebuffer will do.
application, surface, context = QGuiApplication([]), QOffscreenSurface(), QOpenGLContext()
surface.create()
context.create()
context.makeCurrent(surface)
framebuffer = QOpenGLFramebufferObject(640, 480, QOpenGLFramebufferObject.CombinedDepthStencil)
framebuffer.bind()

with Capture() as capture:  # Make it once, and keep it.
    for far_away in (0.25, 0.5):
        GL.glClearDepth(far_away)
        GL.glClear(GL.GL_DEPTH_BUFFER_BIT)

        capture.take(colour=False)  # Add projection=matrix for the distance from the eye.
        with mapped(capture.depth) as (depth,):
            depths = depth.to_cupy()  # A copy, so it outlives the block.

        print(depths.shape, f"{float(depths.mean()):.2f}")
