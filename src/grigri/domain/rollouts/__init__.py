"""Rolling refreshes, with no I/O: their policy, a unit's health gate, and the next step."""
