"""Cross-model relations: offers, and the remote applications that represent them elsewhere."""
