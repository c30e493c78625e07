"""The controller itself: its settings, nodes, clouds and credentials."""
