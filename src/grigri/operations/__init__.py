"""One function per request. Each runs inside one transaction and does no other I/O."""
