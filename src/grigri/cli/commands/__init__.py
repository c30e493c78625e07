"""One module for each family of commands. `grigri.cli.catalog` lists them."""
