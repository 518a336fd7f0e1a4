"""Cylc's own run database, which is only ever read."""
