"""From the state that Cylc stored to the first step of a run that carries on from it."""
