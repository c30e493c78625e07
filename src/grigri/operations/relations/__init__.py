"""Relations, and each unit's part in them."""
