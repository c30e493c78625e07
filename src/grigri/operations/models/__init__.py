"""Models: their settings, logs and upkeep."""
