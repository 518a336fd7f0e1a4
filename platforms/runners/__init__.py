"""Job runners: they build a batch system's commands and read its replies."""
