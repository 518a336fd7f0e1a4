"""Cylc's run directories, and what ties an imported run to the one that it came from."""
