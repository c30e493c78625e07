"""A small filesystem that a test can fill."""

import contextlib
import errno
import os
import subprocess

import pytest

from tests.support.services import require


@contextlib.contextmanager
def small_disk(folder, size):
    require(os.geteuid() == 0, "root, to mount a tmpfs")
    folder.mkdir(parents=True, exist_ok=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "small", folder], check=True)
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


@contextlib.contextmanager
def filled(folder):
    """No byte is free inside the block."""
    assert os.path.ismount(folder)
    filler = folder / "filler"
    with filler.open("wb", buffering=0) as file, pytest.raises(OSError) as raised:
        while True:
            file.write(bytes(1 << 20))
    assert raised.value.errno == errno.ENOSPC
    try:
        yield
    finally:
        filler.unlink()
