"""`preload-hooks`: forking a charm's hooks from a process that has imported its dependencies."""
