"""The machine itself: its facts, settings, SSH keys and tasks."""
