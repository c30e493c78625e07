"""Removing units, applications, relations and machines."""
