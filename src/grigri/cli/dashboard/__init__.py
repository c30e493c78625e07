"""The dashboard on a loopback port of the user's computer."""
