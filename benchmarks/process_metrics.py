"""What a process has used, read from its folder in /proc."""

from pathlib import Path


def processor_seconds(process: Path) -> dict[str, float]:
    """By thread, since one that ends takes its count with it."""
    files = process.glob("task/*/schedstat")
    return {file.parent.name: int(file.read_text().split()[0]) / 1e9 for file in files}


def resident_bytes(process: Path) -> int:
    return int((process / "status").read_text().partition("VmRSS:")[2].split()[0]) * 1024
