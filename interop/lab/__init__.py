"""The offscreen benchmark and its reports, and the doctor, which says what runs on a machine."""
