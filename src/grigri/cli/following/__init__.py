"""Following work that a command began and the controller carries on: tasks, hooks and rollouts."""
