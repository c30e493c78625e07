"""One module for each facade, or for a part of a large one. `catalog` finds them all."""
