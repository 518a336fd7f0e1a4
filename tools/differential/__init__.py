"""Run random definitions on Weir and on Cylc, and compare. See docs/testing.md."""
