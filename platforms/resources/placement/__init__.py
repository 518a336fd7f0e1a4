"""Decides which requests get which nodes. No I/O and no clock."""
