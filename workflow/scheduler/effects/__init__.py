"""What a committed step sets going: jobs, grants, xtriggers, handlers and mail."""
