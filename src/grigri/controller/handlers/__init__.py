"""Requests that need more than one transaction: they also ask a cloud, a store or the disk."""
