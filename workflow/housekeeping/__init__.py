"""Archiving and removing the files of old cycles, for the scheduler and for `weir prune`."""
