"""`kvm` containers: QEMU guests that cloud-init boots, each a systemd service of its host."""
