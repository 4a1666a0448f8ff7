"""The canvas, and how a pane brings tiles onto it."""
