import errno
import os

import pytest

from grigri.cli.output_files import writing


def write(path, **options):
    with writing(str(path), **options) as file:
        file.write(b"new")
    return path.read_text(), path.stat().st_mode & 0o777


def test_a_new_file_is_private_and_an_old_one_only_for_secrets(tmp_path):
    path = tmp_path / "out"
    assert write(path) == ("new", 0o600)
    path.chmod(0o644)
    assert write(path) == ("new", 0o644)
    assert write(path, has_secrets=True) == ("new", 0o600)


def test_credentials_are_revealed_only_into_a_private_file(run, tmp_path):
    path = tmp_path / "out"
    path.touch()
    path.chmod(0o644)
    run("credentials", "--client", "--format=json", "--show-secrets", "-o", path)
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("{}\n", 0o600)


def test_a_write_that_fails_leaves_the_old_content_and_names_the_file(tmp_path):
    path = tmp_path / "out"
    path.write_text("old")
    with pytest.raises(OSError, match=str(path)), writing(str(path)) as file:
        file.write(b"half")
        raise OSError(errno.ENOSPC, "full")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_a_link_is_written_through(tmp_path, link):
    (tmp_path / "file").touch()
    link(tmp_path / "file", tmp_path / "link")
    write(tmp_path / "link")
    assert (tmp_path / "file").read_text() == "new"


def test_an_open_descriptor_gets_the_output(tmp_path):
    with (tmp_path / "out").open("w+") as stream:
        with writing(f"/dev/fd/{stream.fileno()}") as file:
            file.write(b"new")
        assert stream.read() == "new"
