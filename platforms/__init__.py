"""Getting jobs onto hosts, and reports back. Nothing here imports the workflow package."""
