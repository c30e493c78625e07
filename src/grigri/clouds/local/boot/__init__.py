"""What is written to a machine's disk before it first boots."""
