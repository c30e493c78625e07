"""The boot script and the cloud-config that turn a host into a machine, on every cloud."""
