"""`python -m sapwood.cli` is the `sapwood` command."""

from sapwood.cli.main import main

main()
