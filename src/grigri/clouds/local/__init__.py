"""The local cloud: each machine is a namespace sandbox on the controller's own host."""
