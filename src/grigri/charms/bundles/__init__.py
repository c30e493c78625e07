"""Bundle files: finding them, merging their overlays, reading them and writing them."""
