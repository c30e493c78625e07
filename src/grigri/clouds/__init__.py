"""One module per provider behind one small protocol, and what makes a host a machine."""
