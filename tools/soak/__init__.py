"""Real jobs on every kind of platform, under random harm. See "The soak" in docs/testing.md."""
