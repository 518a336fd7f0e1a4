"""The bash that runs on job hosts."""
