"""The credentials that each cloud's own tools have left on this host. Nothing is contacted.

What cannot be read is warned of and passed over. No warning quotes a file's content.
"""

import configparser
import getpass
import json
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from grigri.charms.documents import read_text, read_yaml
from grigri.charms.fields import Fields
from grigri.domain.cloud_definitions import Credential
from grigri.domain.cloud_types import service_account
from grigri.domain.errors import GrigriError, Invalid, quoted

Warn = Callable[[str], None]

_LXC_FOLDERS = (".config/lxc", "snap/lxd/current/.config/lxc", "snap/lxd/common/config")


@dataclass(frozen=True)
class Found:
    type: str
    label: str
    credential: Credential
    region: str = ""


def find_credentials(cloud_type: str, warn: Warn) -> list[Found]:
    """Those for one type of cloud, or for all. Of two with one label, the first counts."""
    found: dict[str, Found] = {}
    for kind, finder in FINDERS.items():
        try:
            for each in finder(warn) if cloud_type in ("", kind) else ():
                found.setdefault(each.label, each)
        except GrigriError as error:
            warn(f"cannot look for {kind} credentials: {error}")
    return list(found.values())


def _aws(warn: Warn) -> Iterator[Found]:
    environment = {key.lower(): value for key, value in os.environ.items()}
    config = _ini(_path("AWS_CONFIG_FILE", ".aws/config"))
    region = config.get("default", {}).get("region", "")
    profiles = _ini(_path("AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials"))
    if environment.get("aws_access_key_id"):
        profiles.setdefault(_user(), environment)
    for name, values in sorted(profiles.items()):
        key, secret = (values.get(f"aws_{part}") for part in ("access_key_id", "secret_access_key"))
        if not (key and secret):
            warn(f"the aws profile {quoted(name)} lacks aws_access_key_id or aws_secret_access_key")
        elif values.get("aws_session_token"):
            warn(f"the aws profile {quoted(name)} is left out, as its key is a temporary one")
        else:
            attributes = {"access-key": key, "secret-key": secret}
            own = values.get("region") or config.get(f"profile {name}", {}).get("region")
            credential = Credential(_name(name), "access-key", attributes)
            yield Found("ec2", f"aws credential {quoted(name)}", credential, own or region)


def _google(warn: Warn) -> Iterator[Found]:
    default = ".config/gcloud/application_default_credentials.json"
    path = _path("GOOGLE_APPLICATION_CREDENTIALS", default)
    if path == Path.home() / default and not os.path.exists(path):
        return
    if account := service_account(text := read_text(path)):
        credential = Credential(_name(_user()), "jsonfile", {"file": text})
        region = os.environ.get("CLOUDSDK_COMPUTE_REGION", "")
        yield Found("gce", f"google credential {quoted(account)}", credential, region)
    else:
        warn(f"{quoted(path, 300)} is left out, as it is not the JSON key of a service account")


def _lxd(warn: Warn) -> Iterator[Found]:
    folders = [Path(each) for each in [os.environ.get("LXD_CONF")] if each]
    for folder in folders + [Path.home() / each for each in _LXC_FOLDERS]:
        config, files = (
            folder / "config.yml",
            {"client-cert": "client.crt", "client-key": "client.key"},
        )
        if not os.path.exists(config):
            continue
        for name, remote in Fields(read_yaml(config), str(config)).section("remotes").sections():
            is_server = remote.text("protocol") in ("", "lxd") and not remote.flag("public")
            if not is_server or remote.text("addr").startswith("unix:"):
                continue
            files["server-cert"] = f"servercerts/{name}.crt"
            try:
                attributes = {key: read_text(folder / file) for key, file in files.items()}
            except GrigriError as error:
                warn(f"the LXD remote {quoted(name)} is left out: {error}")
                continue
            credential = Credential(_name(name), "certificate", attributes)
            yield Found("lxd", f"LXD credential {quoted(name)}", credential)


def _maas(_warn: Warn) -> Iterator[Found]:
    path = Path.home() / ".maasrc"
    if not os.path.exists(path):
        return
    try:
        details = {key.lower(): value for key, value in json.loads(read_text(path)).items()}
        credential = Credential("default", "oauth1", {"maas-oauth": details["oauth"].strip()})
    except (AttributeError, KeyError, RecursionError, ValueError):
        cure = 'write it like {"Server": "http://HOST:5240/MAAS", "OAuth": "KEY"}'
        raise Invalid(f"{quoted(path, 300)} is not JSON with an OAuth key", cure=cure) from None
    server = details.get("server") or "unspecified server"
    yield Found("maas", f"MAAS credential for {server}", credential)


FINDERS = {"ec2": _aws, "gce": _google, "lxd": _lxd, "maas": _maas}


def _ini(path: Path) -> dict[str, dict[str, str]]:
    if not os.path.exists(path):
        return {}
    parser = configparser.RawConfigParser(
        strict=False, inline_comment_prefixes=("#", ";"), default_section=""
    )
    try:
        # An indented line would otherwise continue the value above it.
        parser.read_file(line.strip() for line in read_text(path).split("\n"))
    except configparser.ParsingError as error:
        line = getattr(error, "lineno", None) or error.errors[0][0]
        raise Invalid(
            f"{quoted(path, 300)}, line {line}: expected [PROFILE], or KEY = VALUE under one"
        ) from None
    return {
        name.strip(): {key: value.strip("\"'") for key, value in parser.items(name)}
        for name in parser.sections()
    }


def _path(variable: str, in_home: str) -> Path:
    return Path(os.path.expanduser(os.environ.get(variable) or Path.home() / in_home))


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "default"


def _name(text: str) -> str:
    return re.sub(r"[^a-zA-Z0-9._@+-]", "_", text)
