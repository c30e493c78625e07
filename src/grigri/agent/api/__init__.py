"""The agent's side of the controller's API."""
