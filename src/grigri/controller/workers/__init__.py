"""Background work: stored jobs, and what each kind of job does."""
