"""Compare what a workflow's own code finds around it on Weir and on Cylc."""
