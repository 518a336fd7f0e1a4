"""The pages, one kind to a file. `page.py` has what they share."""
