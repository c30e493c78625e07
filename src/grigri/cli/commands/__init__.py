"""One module for each family of commands. `grigri.cli.catalog` finds them here."""
