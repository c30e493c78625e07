"""Secrets: their revisions, owners, grants and consumers."""
