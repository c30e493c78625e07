"""Reading a model's state: `status`, `wait`, `why` and the `show-` commands."""
