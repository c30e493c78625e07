"""Charms that are one shell script."""

from tests.support.charm_files import METADATA, write_folder


def write_shell_charm(folder, script="status-set active", files=None):
    """A charm named `demo` that runs `script` for every hook, with the hook's name in $hook."""
    dispatch = f"#!/bin/sh -e\nhook=${{JUJU_DISPATCH_PATH#hooks/}}\n{script}\n"
    write_folder(folder, {"metadata.yaml": METADATA, "dispatch": dispatch, **(files or {})})
    (folder / "dispatch").chmod(0o755)
    return folder
