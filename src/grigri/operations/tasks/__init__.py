"""Actions and commands, and the tasks that run them."""
