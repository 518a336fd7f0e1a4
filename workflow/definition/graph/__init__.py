"""The graph language, from its syntax to dependencies and drawings."""
