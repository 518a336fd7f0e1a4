"""Estimates: a copy of the pool, run forward in virtual time."""
