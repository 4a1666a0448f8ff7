"""What whole-image filters measure, and how a chain gets its measurements."""
