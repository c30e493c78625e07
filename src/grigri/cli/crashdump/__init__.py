"""Making a crash dump: an archive of a model's documents and its machines' files."""
