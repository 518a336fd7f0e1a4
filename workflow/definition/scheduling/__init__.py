"""`[scheduling]` apart from the graph: cycle points, queues, special tasks and xtriggers."""
