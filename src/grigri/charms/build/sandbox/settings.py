"""What a build inherits from the user: proxies, package indexes and trusted certificates."""

import configparser
import contextlib
import json
import os
import re
from pathlib import Path
from typing import Any

from grigri.charms.build.python.pyproject import read_toml

UV_FILE = ".config/uv/uv.toml"  # in the sandbox's home

_VARIABLE = re.compile(
    r"(?i:(?:https?|ftp|all|no)_proxy)"
    r"|SSL_CERT_(?:FILE|DIR)|(?:REQUESTS|CURL)_CA_BUNDLE|GIT_SSL_CAINFO|NODE_EXTRA_CA_CERTS"
    r"|GOPROXY|(?i:npm_config_registry)"
)
# The settings of uv and pip that say where packages come from, in files or as variables.
_OPTION = re.compile(
    r"(?:default-|extra-|no-)?index(?:-.+)?|find-links|offline|exclude-newer|proxy|cert"
    r"|native-tls|system-certs|(?:trusted|insecure|allow-insecure)-host|(?:\w+-)?(?:timeout|retries)"
)
_PATH = re.compile(r"(?:(?<![^\s,=])|(?<=file://))/[^\s,]+")


def inherited_variables() -> dict[str, str]:
    variables = {name: value for name, value in os.environ.items() if _is_inherited(name)}
    if "PIP_INDEX_URL" in variables and "UV_INDEX_URL" not in variables:
        variables.setdefault("UV_DEFAULT_INDEX", variables["PIP_INDEX_URL"])
    return variables


def is_index_setting(variable: str) -> bool:
    tool, _, option = variable.partition("_")
    return tool in ("UV", "PIP") and is_index_option(option.lower())


def is_index_option(key: str) -> bool:
    return bool(_OPTION.fullmatch(key.replace("_", "-")))


def uv_files() -> list[Path]:
    """The user's uv.toml files. A later one overrides an earlier."""
    named = os.environ.get("UV_CONFIG_FILE")
    files = [Path(named)] if named else [Path("/etc/uv/uv.toml"), _user_file("uv/uv.toml")]
    return [file for file in files if file.is_file()]


def _is_inherited(name: str) -> bool:
    return bool(_VARIABLE.fullmatch(name)) or is_index_setting(name)


class Settings:
    """The inherited settings as a sandbox needs them, with the host's paths moved under `lent`."""

    def __init__(self, lent: str) -> None:
        self._lent = lent
        self.paths: dict[str, str] = {}  # the host's, by their place in the sandbox
        self.variables = {name: self._moved(value) for name, value in inherited_variables().items()}
        self.files = {
            UV_FILE: self._uv_file(),
            ".config/pip/pip.conf": self._pip_file(),
        }

        if certificates := self.variables.get("SSL_CERT_FILE"):
            self.files[".wgetrc"] = f"ca_certificate = {certificates}\n"  # it reads no variable

    def _moved(self, value: str) -> str:
        def lend(path: re.Match[str]) -> str:
            if not Path(path[0]).exists():
                return path[0]
            place = f"{self._lent}/{len(self.paths)}/{Path(path[0]).name}"
            self.paths[place] = path[0]
            return place

        return _PATH.sub(lend, value)

    def _uv_file(self) -> str:
        options: dict[str, Any] = {}
        for file in uv_files():
            document = read_toml(file)
            options |= document | document.get("pip", {})
        kept = filter(is_index_option, options)
        return "".join(f"{key} = {self._toml(options[key])}\n" for key in kept)

    def _toml(self, value: object) -> str:
        if isinstance(value, dict):
            return "{" + ", ".join(f'"{k}" = {self._toml(v)}' for k, v in value.items()) + "}"
        if isinstance(value, list):
            return f"[{', '.join(map(self._toml, value))}]"
        return json.dumps(self._moved(value) if isinstance(value, str) else value, default=str)

    def _pip_file(self) -> str:
        parser = configparser.RawConfigParser()
        files = [Path("/etc/pip.conf"), Path.home() / ".pip/pip.conf", _user_file("pip/pip.conf")]
        with contextlib.suppress(configparser.Error):  # pip itself will say what is wrong
            parser.read([*files, Path(os.environ.get("PIP_CONFIG_FILE", os.devnull))])
        options = {key: value for section in parser.values() for key, value in section.items()}
        kept = filter(is_index_option, options)
        lines = (f"{key} = {self._moved(' '.join(options[key].split()))}\n" for key in kept)
        return "[global]\n" + "".join(lines)


def _user_file(name: str) -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", name)
