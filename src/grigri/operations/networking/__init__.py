"""Spaces, bindings, exposure and firewalls."""
