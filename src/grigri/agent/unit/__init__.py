"""One unit's life: which hook is due, running it, and the journal of what has run."""
