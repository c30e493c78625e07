"""A model-driven application orchestrator that runs Juju machine charms."""

VERSION = "0.2.0"

# The Juju release whose contract with charms and clients grigri keeps.
JUJU_VERSION = "3.6.26"
