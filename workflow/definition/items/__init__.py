"""Parameters whose values a task lists at run time. docs/items.md gives the rules."""
