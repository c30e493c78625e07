"""Reading, checking, building and packing charms."""
