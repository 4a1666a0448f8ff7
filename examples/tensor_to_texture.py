"""A PyTorch tensor into your own texture, without leaving the GPU."""

import torch
from OpenGL import GL
from PySide6.QtGui import QGuiApplication, QOffscreenSurface, QOpenGLContext

from tileloupe.interop import mapped, share_texture

WIDTH, HEIGHT = 640, 480

# A stand-in for your renderer. Any toolkit's context will do.
application, surface, context = QGuiApplication([]), QOffscreenSurface(), QOpenGLContext()
surface.create()
context.create()
context.makeCurrent(surface)

texture = GL.glGenTextures(1)
GL.glBindTexture(GL.GL_TEXTURE_2D, texture)
GL.glTexParameteri(GL.GL_TEXTURE_2D, GL.GL_TEXTURE_MIN_FILTER, GL.GL_LINEAR)
# A sized format with four channels: plain GL_RGBA would hold 8 bits.
GL.glTexImage2D(GL.GL_TEXTURE_2D, 0, GL.GL_RGBA32F, WIDTH, HEIGHT, 0, GL.GL_RGBA, GL.GL_FLOAT, None)

with share_texture(texture) as shared:  # Share it once, and map it for each frame.
    for frame in range(2):
        planes = torch.full((4, HEIGHT, WIDTH), frame - 1.5, device="cuda")

        with mapped(shared) as (image,):
            # Channels last, and the bottom row first.
            image.copy_from(planes.permute(1, 2, 0).flip(0).contiguous())

        # Here you would draw with the texture.
        print(GL.glGetTexImage(GL.GL_TEXTURE_2D, 0, GL.GL_RGBA, GL.GL_FLOAT).max())
