"""The command line, which `docs/command-line.md` describes."""
