"""What can fill the screen, one kind to a file."""
