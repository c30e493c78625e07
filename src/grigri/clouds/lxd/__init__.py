"""The `lxd` cloud: machines are the containers or virtual machines of an LXD server."""
