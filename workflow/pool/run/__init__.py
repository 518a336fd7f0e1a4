"""What holds for the whole run: its status, flows, broadcasts, and who is told of events."""
