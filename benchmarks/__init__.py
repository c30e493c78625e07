"""Measurements of the real command. `make bench` runs them all."""
