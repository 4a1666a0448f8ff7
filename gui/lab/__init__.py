"""Frame times, the race and the doctor in the window."""
