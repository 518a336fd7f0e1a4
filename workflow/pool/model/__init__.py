"""What the pool knows, as data: tasks, jobs, history, timers, and the rows and messages."""
