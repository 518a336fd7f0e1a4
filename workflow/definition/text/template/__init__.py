"""Jinja2, imported only for a file that asks for it."""
