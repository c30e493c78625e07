"""The `maas` cloud: machines are nodes that MAAS allocates, deploys and takes back."""
