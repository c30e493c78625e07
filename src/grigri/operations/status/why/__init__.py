"""Root causes: what is wrong in a model, what that holds up, and what cures it."""
