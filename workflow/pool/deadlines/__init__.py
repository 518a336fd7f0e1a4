"""`late offset` and `deadline offset`, for tasks in the pool and those yet to spawn."""
