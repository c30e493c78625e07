"""The controller as a process: bootstrapping, serving and restoring it."""
