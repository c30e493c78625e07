"""A model's change history: who changed what, and when, in the words of a dry run."""
