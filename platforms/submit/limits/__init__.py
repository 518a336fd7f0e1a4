"""Jobs wait here while the user has as many submitted as is allowed."""
