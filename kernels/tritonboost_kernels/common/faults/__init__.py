"""Checks that a kernel makes of a plain function's arguments while it works."""
