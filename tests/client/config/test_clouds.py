from dataclasses import replace

import pytest
import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st

from grigri.client import ClientFiles
from grigri.client.config.cloud_formats import Keyring
from grigri.client.config.clouds import ClientClouds
from grigri.domain.cloud_definitions import Credential
from grigri.domain.errors import GrigriError

CLOUDS = """\
# The racks
clouds:
  rack:
    type: LXD
    auth-types: [certificate]
    endpoint: https://rack.invalid:8443
    config: {project: shared}
    regions:
      north:
      south: {endpoint: "https://south.invalid:8443"}
    region-config:
      south: {project: own}
"""
PEM = "-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----\n"


@pytest.fixture
def known(tmp_path):
    (tmp_path / "clouds.yaml").write_text(CLOUDS)
    return ClientClouds(ClientFiles(str(tmp_path)))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(known, tmp_path, encoding):
    clean = known.cloud("rack")
    (tmp_path / "clouds.yaml").write_text(CLOUDS, encoding, newline="\r\n")
    assert known.cloud("rack") == clean


def test_a_spec_takes_the_defaults_and_the_content_of_named_files(known, tmp_path):
    (tmp_path / "key").write_text(PEM)
    certificates = {"client-cert": PEM, "server-cert": PEM}
    attributes = {"client-key": str(tmp_path / "key"), **certificates}
    both = {name: Credential(name, "certificate", attributes) for name in "ab"}
    known.change_keyring("rack", lambda _: Keyring(both, default_region="south"))
    with pytest.raises(GrigriError, match="more than one credential"):
        known.spec(known.cloud("rack"), "", "")
    known.change_keyring("rack", lambda keyring: replace(keyring, default_credential="b"))
    spec = known.spec(known.cloud("rack"), "", "")
    assert (spec.type, spec.endpoint) == ("lxd", "https://south.invalid:8443")
    assert (spec.config, spec.credential_name) == ({"project": "own"}, "b")
    assert spec.credential == {"auth-type": "certificate", "client-key": PEM, **certificates}


def test_clouds_need_no_line_above_them(known, tmp_path):
    expected = known.cloud("rack")
    (tmp_path / "clouds.yaml").write_text(CLOUDS.replace("clouds:\n", ""))
    assert known.cloud("rack") == expected
    known.put_cloud(replace(expected, name="second"))
    assert list(yaml.safe_load((tmp_path / "clouds.yaml").read_text())) == ["clouds"]
    assert known.cloud("rack") == expected


def test_a_remote_lxd_needs_a_credential_however_its_endpoint_is_written(known):
    bare = replace(known.cloud("rack"), endpoints={"endpoint": "rack.invalid"})
    with pytest.raises(GrigriError, match="credential"):
        known.spec(bare, "", "")


def test_lxd_is_localhost_and_needs_no_credential(known):
    spec = known.spec(known.cloud("lxd"), "", "")
    assert (spec.name, spec.type, spec.endpoint, spec.credential) == ("localhost", "lxd", "", {})


@pytest.mark.parametrize(
    "text",
    [
        "1234567",
        "credentials: 1234567",
        "credentials: {rack: '1234567'}",
        "credentials: {rack: {me: '1234567'}}",
        "credentials: {rack: {me: {auth-type: userpass, password: [1234567]}}}",
        "credentials: {rack: {me: {auth-type: userpass, password: '1234567}}}",
        "credentials: {rack: {me: {auth-type: userpass, password: *1234567}}}",
        "credentials: {rack: {me: {auth-type: userpass, password: !1234567 }}}",
        "credentials: {rack: {me: {auth-type: certificate, client-key: '1234567'}}}",
    ],
)
def test_a_refusal_does_not_show_the_secret(known, tmp_path, text):
    (tmp_path / "credentials.yaml").write_text(text)
    with pytest.raises(GrigriError) as raised:
        known.credential("rack")
    assert "1234567" not in str(raised.value).replace(str(tmp_path), "")


@settings(max_examples=40)
@given(password=st.text() | st.text("0189._-+eox"))
@example(password="1e3")
@example(password="0o17")
def test_any_password_is_read_back_as_it_was_stored(known, password):
    stored = Credential("me", "userpass", {"password": password})
    known.change_keyring("rack", lambda _: Keyring({"me": stored}))
    assert known.credential("rack") == stored
