"""What clients and a scheduler say to each other. Neither side imports the other."""
