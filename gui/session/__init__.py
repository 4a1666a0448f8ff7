"""What the user has decided, as one frozen value, with its undo history and its file. No Qt."""
