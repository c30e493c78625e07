"""Storage: pools, instances and their attachments to units."""
