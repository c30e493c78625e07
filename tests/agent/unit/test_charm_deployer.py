import os
import subprocess
import sys
import zipfile

import pytest

from grigri.agent.unit.charm_deployer import CharmDeployer, unpack
from grigri.wire.view import CharmView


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


@pytest.mark.parametrize("attributes", [0x20, 0o100666 << 16], ids=["explorer", "python"])
def test_the_programs_in_a_zip_from_windows_become_executable(tmp_path, attributes):
    programs = {"bin/helper": "#!/bin/sh\n", "bin/server": "\x7fELF", "actions/a": "#!/bin/sh\n"}
    others = {"README.md": "# A\n", "empty": "", "hooks/relations/db/make_docs": "#!/bin/sh\n"}
    with zipfile.ZipFile(tmp_path / "a.charm", "w") as archive:
        for name, text in (programs | others).items():
            entry = zipfile.ZipInfo(name)
            entry.create_system, entry.external_attr = 0, attributes
            archive.writestr(entry, text)
    unpack(tmp_path / "a.charm", charm := tmp_path / "charm")
    assert {name for name in programs | others if os.access(charm / name, os.X_OK)} == set(programs)


def test_a_refresh_moves_aside_a_units_own_folder_where_the_new_charm_has_a_file(tmp_path):
    archives, charm = CharmDeployer(tmp_path, None), tmp_path / "unit/charm"
    for digest, name in (("old", "dispatch"), ("new", "data")):
        with zipfile.ZipFile(tmp_path / f"{digest}.charm", "w") as archive:
            archive.writestr(name, digest)
    archives.deploy(CharmView("local:app-0", "old", ()), charm)
    (charm / "data").mkdir()
    (charm / "data/rows").write_text("kept")
    archives.upgrade(CharmView("local:app-1", "new", ()), charm)
    assert (charm / "data").read_text() == "new"
    assert [each.read_text() for each in tmp_path.glob("unit/displaced/data-*/rows")] == ["kept"]


def run_python(charm, code):
    """As if every file had been unpacked within one second."""
    for path in charm.rglob("*.py"):
        os.utime(path, (0, 0))
    command = [sys.executable, "-E", "-S", "-c", code]
    return subprocess.run(command, cwd=charm, capture_output=True, text=True, check=True).stdout


def test_a_refresh_leaves_no_bytecode_of_the_old_charm(tmp_path):
    archives, charm = CharmDeployer(tmp_path, None), tmp_path / "unit/charm"
    for digest in ("old", "new"):
        with zipfile.ZipFile(tmp_path / f"{digest}.charm", "w") as archive:
            archive.writestr("lib/kept.py", f"print('{digest}')")
            archive.writestr(f"lib/{digest}/__init__.py", "")
    archives.deploy(CharmView("local:app-0", "old", ()), charm)
    assert run_python(charm, "import lib.kept, lib.old") == "old\n"
    archives.upgrade(CharmView("local:app-1", "new", ()), charm)
    assert run_python(charm, "import lib.kept") == "new\n"
    assert not (charm / "lib/old").exists()  # Python would import it as an empty package.
