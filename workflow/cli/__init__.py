"""The command line: one small module per command."""

import gc

# Importing makes many lasting objects, and a short command has no need to collect any. It is set
# here so that it covers click's import too.
gc.set_threshold(200_000)
