"""A run's files on its job hosts: reading logs, cleaning and pruning."""
