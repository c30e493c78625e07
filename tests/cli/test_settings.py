import pytest

from grigri.cli.flags.settings import (
    read_application_file,
    read_config_flags,
    read_pairs,
    read_settings_file,
)
from grigri.domain.errors import Invalid

TEXT = "# ports\nweb:\n  port: 80\n  motd: |\n    héllo\n"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "settings.yaml"


@pytest.mark.parametrize(
    "saved",
    [
        TEXT.encode(),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("\n", "\r\n").encode(),
        f"---\n{TEXT}...\n".encode(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(file, saved):
    file.write_bytes(saved)
    assert read_application_file(str(file), "web") == {"port": 80, "motd": "héllo\n"}


def test_a_file_for_another_application_is_refused(file):
    file.write_text(TEXT)
    with pytest.raises(Invalid, match='no settings found for "db"'):
        read_application_file(str(file), "db")


@pytest.mark.parametrize("text", ["- a\n", "a: [", "words"])
def test_a_file_that_holds_no_settings_is_named_in_the_error(file, text):
    file.write_text(text)
    with pytest.raises(Invalid, match=r"settings\.yaml"):
        read_settings_file(str(file))


def test_pairs_win_over_files_whatever_their_order(file):
    file.write_text("a: 1\nb: 2\n")
    assert read_config_flags(["a=3", str(file)]) == {"a": "3", "b": 2}


def test_an_at_sign_names_a_file_only_where_that_is_asked_for(file):
    file.write_text("line\n")
    assert read_pairs([f"a=@{file}"], from_files=True) == {"a": "line\n"}
    assert read_pairs(["a=@b", "c=", "d=e=f"]) == {"a": "@b", "c": "", "d": "e=f"}
