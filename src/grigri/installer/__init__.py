"""Bootstrapping, upgrading, restoring and destroying a controller, wherever it runs."""
