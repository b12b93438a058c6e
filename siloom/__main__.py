"""`python -m siloom`."""

import sys

from siloom.cli import main

if __name__ == "__main__":
    sys.exit(main())
