import json
import os

import pytest

from grigri.clouds.credentials import find_credentials, searchable_types

AWS = """\
# work
[default]
aws_access_key_id = AKIA1
  AWS_SECRET_ACCESS_KEY="se%cr/et+1"  ; rotated in May
[my team]
aws_access_key_id=AKIA2
aws_secret_access_key=secret2
[half]
aws_access_key_id = AKIA3
[temporary]
aws_access_key_id = ASIA4
aws_secret_access_key = secret4
aws_session_token = token
"""
KEY = json.dumps({"client_email": "a@example.com", "private_key": "k", "project_id": "p"})
GCLOUD = ".config/gcloud/application_default_credentials.json"


@pytest.fixture
def look(tmp_path, monkeypatch):
    for name in [
        each for each in os.environ if each.startswith(("AWS", "GOOGLE", "CLOUDSDK", "LXD"))
    ]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("LOGNAME", "me")

    def among(files, encoding="utf-8", newline="\n"):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text, encoding, newline=newline)
        warnings = []
        found = [e for kind in searchable_types() for e in find_credentials(kind, warnings.append)]
        return {
            e.credential.name: (*e.credential.attributes.values(), e.region) for e in found
        }, warnings

    return among


@pytest.mark.parametrize("saved", [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_aws_profiles_and_the_environment_are_found(look, monkeypatch, saved):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "AKIA0")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "secret0")
    config = "[default]\nregion = eu-west-1\n[profile my team]\nregion = us-west-2\n"
    found, warnings = look({".aws/credentials": AWS, ".aws/config": config}, *saved)
    assert found == {
        "default": ("AKIA1", "se%cr/et+1", "eu-west-1"),
        "me": ("AKIA0", "secret0", "eu-west-1"),
        "my_team": ("AKIA2", "secret2", "us-west-2"),
    }
    assert ['"half" lacks' in warnings[0], "temporary" in warnings[1]] == [True, True]


def test_the_variable_comes_before_the_file_of_gcloud(look, monkeypatch, tmp_path):
    assert look({GCLOUD: KEY}) == ({"me": (KEY, "")}, [])
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", "~/key.json")
    monkeypatch.setenv("CLOUDSDK_COMPUTE_REGION", "us-east1")
    assert "not found" in look({})[1][0]
    assert look({"key.json": f" {KEY}"}) == ({"me": (f" {KEY}", "us-east1")}, [])


def test_maas_and_the_private_remotes_of_lxc_are_found(look):
    remotes = {
        "images": {"addr": "https://images.invalid", "protocol": "simplestreams", "public": True},
        "local": {"addr": "unix://"},
        "rack": {"addr": "https://rack.invalid:8443", "protocol": "lxd"},
    }
    files = {
        f".config/lxc/{name}": name for name in ("client.crt", "client.key", "servercerts/rack.crt")
    }
    files[".config/lxc/config.yml"] = json.dumps({"remotes": remotes})
    files[".maasrc"] = '{"Server": "http://maas.invalid/MAAS", "OAuth": "a:b:c"}'
    rack = ("client.crt", "client.key", "servercerts/rack.crt", "")
    assert look(files) == ({"default": ("a:b:c", ""), "rack": rack}, [])


@pytest.mark.parametrize("name", [".aws/credentials", ".maasrc", GCLOUD])
@pytest.mark.parametrize(
    "text", ["SECRET", "[a]\nSECRET", '["SECRET"]x\n= SECRET', '{"SECRET": 1}']
)
def test_a_broken_file_is_warned_of_and_not_quoted(look, name, text):
    found, (warning,) = look({name: text})
    assert not found and name in warning and "SECRET" not in warning.partition(name)[2]
