import sys

from tileloupe.cli import main

sys.exit(main())
