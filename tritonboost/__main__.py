"""`python -m tritonboost` is the command `tritonboost`."""

import sys

from tritonboost.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
