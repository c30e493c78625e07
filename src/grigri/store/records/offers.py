"""Records of offers."""
