"""A run in bounded pieces, for a server that shows many runs to many people."""
