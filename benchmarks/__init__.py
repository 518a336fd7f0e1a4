"""Weir beside other schedulers and beside the floor. docs/performance.md gives the method."""
