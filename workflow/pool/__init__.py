"""The scheduler's decisions: synchronous, with no I/O, clock or randomness."""
