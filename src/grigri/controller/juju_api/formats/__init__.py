"""Juju's forms of grigri's values, in both directions."""
