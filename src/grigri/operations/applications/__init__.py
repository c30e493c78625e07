"""Applications and their units, charms, config and resources."""
