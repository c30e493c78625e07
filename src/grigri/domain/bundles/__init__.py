"""Bundles as values: what they say, their faults, and what deploying one would add."""
