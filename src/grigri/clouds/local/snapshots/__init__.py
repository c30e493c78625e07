"""Snapshots of machines and volumes, whose disks are frozen into layers and never copied."""
