"""Root filesystems for local machines: downloading, checking and keeping them."""
