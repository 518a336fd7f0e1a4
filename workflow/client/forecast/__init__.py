"""Deadlines, estimates and usual times, read from the database of a live or stopped run."""
