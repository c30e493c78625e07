"""The server: HTTP API, authentication and reconcilers."""
