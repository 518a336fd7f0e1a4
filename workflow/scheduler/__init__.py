"""The main loop, and everything that waits on the outside world for it."""
