"""Offers, and the remote applications that stand for them in other models."""
