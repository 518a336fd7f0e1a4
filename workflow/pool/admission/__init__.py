"""What a waiting task must get past, besides its prerequisites and the runahead limit."""
