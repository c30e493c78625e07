"""Dry runs: what a transaction has written and what follows from it, in words."""
