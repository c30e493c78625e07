"""What lets one transaction serve many requests with hardly more statements than one takes."""
