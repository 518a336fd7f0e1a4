"""`weir import`: make a run that carries on from a stopped Cylc run, which is only ever read."""
