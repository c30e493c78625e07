"""Packs a charm's folder so that both Juju and grigri take it as it is."""

import shutil
from pathlib import Path

_MANIFEST = "bases: [{name: ubuntu, channel: '24.04', architectures: [amd64]}]\n"


def pack(source):
    """Write NAME.charm beside the folder NAME."""
    (source / "manifest.yaml").write_text(_MANIFEST)
    (source / "dispatch").chmod(0o755)
    Path(shutil.make_archive(source, "zip", source)).rename(source.with_suffix(".charm"))
