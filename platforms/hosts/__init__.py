"""Job hosts: what Weir can ask of one, and how it is done here and through the agent."""
