"""Juju 3.6's WebSocket API, as a translation into grigri's own requests. It decides nothing."""
