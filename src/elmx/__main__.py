"""`python -m elmx` is the `elmx` command."""

import sys

from elmx.cli import main

if __name__ == "__main__":
    sys.exit(main())
