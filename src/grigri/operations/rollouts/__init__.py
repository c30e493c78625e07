"""Rolling refreshes. The application takes the new revision at once, and its units in turn."""
