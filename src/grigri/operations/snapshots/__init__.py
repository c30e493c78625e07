"""Snapshots of local models."""
