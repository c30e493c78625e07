"""Deploying a bundle, and describing a model as one."""
