"""Reaching machines and hosts by SSH."""
