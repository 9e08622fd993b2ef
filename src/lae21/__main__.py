"""`python -m lae21`."""

from lae21.cli import main

main()
