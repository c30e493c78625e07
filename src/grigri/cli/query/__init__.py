"""The query language of `wait-for`: its syntax, its types, and what a query gives for a model."""
