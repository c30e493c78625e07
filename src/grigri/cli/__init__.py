"""Juju's commands and output."""
