"""A run's files on its job hosts: reading logs, and cleaning."""
