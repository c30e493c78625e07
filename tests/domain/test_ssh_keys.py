"""Reading public keys, and sharing an authorized_keys file with other lines."""

import subprocess

import pytest

from grigri.domain.errors import Invalid
from grigri.domain.ssh_keys import parse_authorized_keys, parse_key, parse_keys, with_own_lines
from grigri.wire.models import SetModelConfig
from grigri.wire.ssh import AddSshKeys, ListSshKeys

KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f"


@pytest.mark.parametrize("kind", ["rsa", "ecdsa", "ed25519"])
@pytest.mark.slow
def test_fingerprints_are_those_of_openssh(tmp_path, kind):
    def keygen(*words):
        return subprocess.check_output(["ssh-keygen", *words, "-f", tmp_path / "id"], text=True)

    keygen("-q", "-N", "", "-t", kind)
    key = parse_key((tmp_path / "id.pub").read_text())
    assert all(key.is_named(keygen("-l", "-E", each).split()[1]) for each in ("md5", "sha256"))
    assert key.is_named((tmp_path / "id.pub").read_text()) and not key.is_named(KEY)


def test_a_file_as_people_save_it_reads_like_a_clean_one():
    saved = f"\ufeff# mine\r\n\r\n  {KEY}\tme and you \r\n"
    assert parse_keys(saved) == parse_keys(f"{KEY} me and you")


def test_options_are_kept_and_the_mark_goes_on_the_comment():
    options = 'command="echo \\"a ssh-rsa b\\"",no-pty'
    assert parse_authorized_keys(f"{options} {KEY} me") == [f"{options} {KEY} grigri:me"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("ssh-rsa", "not an SSH public key"),
        (KEY[:-8], "not an SSH public key"),
        (KEY.replace("ssh-ed25519", "ssh-rsa"), "not an SSH public key"),
        (f"{KEY} \x1b[2J", "not an SSH public key"),
        ("-----BEGIN OPENSSH PRIVATE KEY-----\nsecret", "^that is a private key"),
        (f"{KEY} {'x' * 9000}", "limit of 8192"),
    ],
    ids=["no data", "cut short", "wrong kind", "control", "private", "long"],
)
def test_what_is_no_public_key_is_refused(text, cause):
    with pytest.raises(Invalid, match=cause):
        parse_keys(text)


@pytest.mark.slow
def test_a_model_takes_as_many_long_keys_as_its_limit_says_and_a_clients_too(world):
    keys = f"{KEY} {'é' * 700}\n" * 1000
    world.call(SetModelConfig({"authorized-keys": keys}))
    assert "limit of 1000" in world.refusal(SetModelConfig({"authorized-keys": keys + KEY}))
    world.call(AddSshKeys((f"{KEY[:-1]}g grigri-client-key",)))
    assert len(world.call(ListSshKeys())) == 1001


@pytest.mark.parametrize(
    "others", ["", "\n", f"{KEY} mine\r\n\n# {KEY} grigri:off\n{KEY} not grigri:\nnonsense\n"]
)
def test_only_marked_lines_are_ever_changed(others):
    own = parse_authorized_keys(f"{KEY}\nno-pty {KEY} me")
    content = with_own_lines(others, own)
    assert content == others + "".join(f"{line}\n" for line in own)
    assert with_own_lines(content, own) == content
    assert with_own_lines(content, []) == others


def test_a_key_as_putty_saves_it_is_refused_with_the_command_that_converts_it():
    saved = f"---- BEGIN SSH2 PUBLIC KEY ----\r\n{KEY.split()[1]}\r\n---- END SSH2 PUBLIC KEY ----"
    with pytest.raises(Invalid, match="ssh-keygen -i"):
        parse_keys(saved)
