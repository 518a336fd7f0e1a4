"""The words and errors that every other package shares."""
