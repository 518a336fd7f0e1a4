"""A byte stream to one host."""
