"""How tasks enter the pool, move through their states, and lead to others."""
