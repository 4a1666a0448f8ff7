"""What the user sees before any image: the start screen, or why the launch has failed."""
