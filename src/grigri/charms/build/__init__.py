"""Building a source folder into a `.charm` archive, as charmcraft would."""
