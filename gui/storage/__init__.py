"""What outlives the window: workspaces, unsaved work and preferences."""
