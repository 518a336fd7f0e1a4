"""Whether a run should have a scheduler, whether its last one has gone, and where the next goes."""
