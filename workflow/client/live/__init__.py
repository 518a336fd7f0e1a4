"""The live view of a run, and what else a user interface needs. `view.py` is the way in."""
