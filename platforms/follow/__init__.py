"""From an accepted job to its end, and to the freeing of its nodes."""
