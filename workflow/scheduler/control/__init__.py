"""The control socket, and what each call on it leads to."""
