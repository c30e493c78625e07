"""The HTTP API: from a request's bytes to its operation, and back to a reply."""
