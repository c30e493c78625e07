"""Storage on the machine: its folders, devices and mounts."""
