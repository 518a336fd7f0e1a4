"""Run directories: install, find, read and clean them."""
