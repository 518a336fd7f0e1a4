"""Jobs, from their launch until nothing is left to do for them."""
