"""What `weir run` shows while a run goes on, and when it ends."""
