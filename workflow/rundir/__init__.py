"""Run directories: their layout, and how to install, find, claim and clean them."""
