from tileloupe.cli import run

run()
