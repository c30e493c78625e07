"""What the installer and the controller's own programs share, outside the HTTP API."""
