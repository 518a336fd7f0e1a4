"""A scheduler from start to exit: its claim, its parts, its signals and its copies."""
