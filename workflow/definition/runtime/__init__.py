"""`[runtime]`: tasks and families, with what they inherit."""
