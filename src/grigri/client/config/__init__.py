"""The client's files: controllers, accounts, models, clouds and credentials."""
