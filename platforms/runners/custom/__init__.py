"""Job runners that are written for Cylc's handler interface."""
