"""Documents to text. Nothing here does I/O."""
