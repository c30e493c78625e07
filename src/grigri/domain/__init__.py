"""Names, values, records and pure planners. No I/O, and only the standard library."""
