"""Finding, counting and measuring objects. Start at search.py."""
