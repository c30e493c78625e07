"""The network that one controller's machines share, with its DNS and its way out."""
