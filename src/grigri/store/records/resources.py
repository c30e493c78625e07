"""Records of resources."""
