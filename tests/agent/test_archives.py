import os
import zipfile

from grigri.agent.archives import unpack


def test_hooks_become_executable_and_other_files_keep_their_modes(tmp_path):
    modes = {
        "dispatch": 0o644,
        "hooks/install": 0o644,
        "hooks/relations/db/make_docs": 0o644,
        "hooks/relations/db/handler": 0o755,
        "src/install": 0o644,
    }
    with zipfile.ZipFile(tmp_path / "a.charm", "w") as archive:
        for name, mode in modes.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = mode << 16
            archive.writestr(entry, "#!/bin/sh\n")
    unpack(tmp_path / "a.charm", tmp_path / "charm")
    executable = {name for name in modes if os.access(tmp_path / "charm" / name, os.X_OK)}
    assert executable == {"dispatch", "hooks/install", "hooks/relations/db/handler"}
