"""One file for each command: its arguments, and the call into the layers."""
