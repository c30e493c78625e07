"""What agents read and report."""
