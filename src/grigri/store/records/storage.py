"""Records of storage."""
