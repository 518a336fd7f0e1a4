"""Programs that the scheduler runs in child processes, because they call the user's code."""
