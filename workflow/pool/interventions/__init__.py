"""What each command does to the pool. A command checks its arguments before it changes anything."""
