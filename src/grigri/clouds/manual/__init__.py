"""The manual cloud: one host that exists already, driven over SSH."""
