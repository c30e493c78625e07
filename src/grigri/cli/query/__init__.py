"""The queries of `wait-for`: their syntax, types and evaluation, and waiting until one holds."""
