"""The schema, its migrations, transactions and the change feed."""
