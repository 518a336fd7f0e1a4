"""Questions about the pool. None changes it, so a stopped run takes them too."""
