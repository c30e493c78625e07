"""A live, read-only page of a model. `page/` holds what the browser runs."""
