"""Commands for developers. None is installed with Weir."""
