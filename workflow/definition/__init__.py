"""From a workflow's text to an immutable Definition."""
