"""What people can do to a run. Only `pool.py` imports this room."""
