"""Finding runs by glob and by state, which takes asking their schedulers."""
