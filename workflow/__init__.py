"""Weir: a workflow engine that runs Cylc 8 definitions."""

__version__ = "0.2.0"

# What jobs, handlers and templates are told when they ask for the version of Cylc.
CYLC_VERSION = "8.7.0"
