"""The program's name, purpose and icon. It loads no Qt."""

from pathlib import Path

NAME = "tileloupe"
PURPOSE = (
    "View, filter and measure images of any size on the GPU.\n"
    "Find the fastest way for CUDA and OpenGL to share them on your machine."
)
ICON = Path(__file__).with_name("icon.svg")
DESKTOP_ENTRY = f"{NAME}.desktop"
