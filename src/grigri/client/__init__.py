"""The typed Python client and the client files."""
