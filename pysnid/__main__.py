"""`python -m pysnid`, which is how the recipes run the command."""

from pysnid.cli.main import main

main()
