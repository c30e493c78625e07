"""Google Compute Engine, through Google's own client."""
