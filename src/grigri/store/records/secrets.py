"""Records of secrets."""
