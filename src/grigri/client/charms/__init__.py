"""Finding the charm that a user names: on disk, in a store, in a bundle or on the controller."""
