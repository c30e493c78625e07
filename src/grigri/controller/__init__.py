"""The controller: its HTTP API, authentication and background workers."""
