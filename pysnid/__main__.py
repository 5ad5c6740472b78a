"""`python -m pysnid`, which is how the recipes run the command."""

import sys

from pysnid.cli.main import main

sys.exit(main())
