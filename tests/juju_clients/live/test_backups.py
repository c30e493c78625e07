"""The real client takes backups that grigri can read. They are not recorded, as paths differ."""

from pathlib import Path

from grigri.installer.backups import read_backup
from tests.support.waiting import eventually


def kept(session):
    return list(Path(session.site.files.hosted_folder("local"), "backups").iterdir())


def test_a_backup_is_downloaded_and_not_kept(session, juju):
    file = session.folder / "one.tar.gz"
    printed = juju("create-backup", "-m", "controller", "--filename", file, "before the move")
    assert read_backup(file).notes == "before the move"
    assert f"size (B):              {file.stat().st_size}" in printed
    eventually(lambda: not kept(session))


def test_a_backup_is_kept_and_downloaded_later(session, juju):
    told = juju.run("create-backup", "--no-download", "later").stderr
    [path] = kept(session)
    assert f"stored on the controller as {path}" in told
    juju("download-backup", path, "--filename", session.folder / "two.tar.gz")
    assert (session.folder / "two.tar.gz").read_bytes() == path.read_bytes()


def test_no_other_file_is_downloaded(session, juju):
    (other := session.folder / "other").write_text("private")
    assert "has no backup" in juju.refused("download-backup", other, cwd=session.folder)
