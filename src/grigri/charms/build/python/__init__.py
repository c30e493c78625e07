"""A charm's Python dependencies: reading what it asks for, and installing that."""
