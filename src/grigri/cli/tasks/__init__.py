"""Waiting for the tasks of `run` and `exec`, and reporting how they end."""
