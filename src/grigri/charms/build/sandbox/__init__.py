"""The throw-away sandbox in which a build runs scripts and other code that is not grigri's."""
