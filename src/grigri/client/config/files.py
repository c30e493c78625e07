"""The client's files on controllers: controllers.yaml, accounts.yaml and models.yaml.

They have Juju's formats, and keys that grigri does not know are kept. Changes are made under
one lock. A controller is in controllers.yaml only while the other two files describe it.

Juju's client may share the folder. It drops the keys that it does not know, so those of a
controller that only grigri has are kept in hosts.yaml, and a session is also the `password`.
"""

from __future__ import annotations

import os

from grigri.client.config.yaml_files import read_mapping, write_mapping
from grigri.domain.errors import Invalid, NotFound, Unauthenticated, quoted
from grigri.wire.connection import SESSION_PREFIX

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Entry = dict[str, Any]

_CONTROLLERS, _ACCOUNTS, _MODELS = "controllers.yaml", "accounts.yaml", "models.yaml"
# In a controller's entry, and only if this client installed it on other hosts.
SSH_HOST_KEY = "ssh-host"  # the [user@]host that it was given
MACHINE_KEY = "machine-address"  # of the machine that it launched, until its end
NODES_KEY = "node-hosts"  # by further node, one of those two
_HOSTS, _HOST_KEYS = "hosts.yaml", (SSH_HOST_KEY, MACHINE_KEY, NODES_KEY)
_TEXT_KEYS = ("current-model", "user", "password", "session", "ca-cert", "uuid")


def user_folder(own_variable: str, xdg_variable: str, default: str) -> str:
    parent = os.environ.get(xdg_variable) or os.path.expanduser(default)
    return os.path.abspath(os.environ.get(own_variable) or os.path.join(parent, "grigri"))


class ClientFiles:
    def __init__(self, folder: str | None = None) -> None:
        self.folder = folder or user_folder("GRIGRI_DATA", "XDG_DATA_HOME", "~/.local/share")

    def controllers(self) -> dict[str, Entry]:
        entries = self._entries(_CONTROLLERS)
        if any(key in entry for entry in entries.values() for key in _HOST_KEYS):
            from contextlib import suppress

            with suppress(OSError):  # They are where an earlier release put them.
                self._change_controllers(lambda _file: None)
        return _with_hosts(entries, self._entries(_HOSTS))

    def controller(self, name: str) -> Entry:
        if (entry := self.controllers().get(name)) is None:
            raise NotFound(
                f"controller {quoted(name)} not found", cure="run 'grigri controllers' to list them"
            )
        return entry

    def current_controller(self) -> str | None:
        name = self._read(_CONTROLLERS).get("current-controller")
        return str(name) if name else None

    def account(self, controller: str) -> Entry:
        account = self._entries(_ACCOUNTS).get(controller, {})
        if (account.get("password") or "").startswith(SESSION_PREFIX):
            account["session"] = account.pop("password")
        if account and not secret_of(account) and (session := self._juju_session(controller)):
            account["session"] = session
        return account

    def _juju_session(self, controller: str) -> str:
        """The one that `juju login` left in its cookies."""
        import json

        from grigri.wire.macaroons import session_in_cookies

        try:
            with open(self._jar(controller), "rb") as file:
                cookies = sorted(json.load(file), key=lambda each: each["Updated"], reverse=True)
            return session_in_cookies([cookie["Value"] for cookie in cookies])
        except (OSError, ValueError, TypeError, KeyError, Invalid):
            return ""

    def current_model(self, controller: str) -> str | None:
        """As owner/name."""
        return self._entries(_MODELS).get(controller, {}).get("current-model") or None

    def models(self, controller: str) -> dict[str, Entry]:
        return self._entries(_MODELS).get(controller, {}).get("models") or {}

    def hosted_folder(self, controller: str) -> str:
        """Where that controller keeps its state if it runs on this host."""
        return self._folder_of("controllers", controller)

    def launch_folder(self, controller: str) -> str:
        """Where this client keeps track of the machine that it launched for that controller."""
        return self._folder_of("launches", controller)

    def backups_folder(self, controller: str) -> str:
        """Where this client keeps its automatic backups. They outlast the controller."""
        return self._folder_of("backups", controller)

    def is_launched(self, controller: str) -> bool:
        return is_controller_name(controller) and os.path.isdir(self.launch_folder(controller))

    def _folder_of(self, kind: str, controller: str) -> str:
        if not is_controller_name(controller):
            raise Invalid(
                f"invalid controller name {quoted(controller)}",
                cure="use up to 64 letters, digits, dots, hyphens and underscores, "
                "and start with a letter or a digit",
            )
        return os.path.join(self.folder, kind, controller)

    def is_hosted(self, controller: str) -> bool:
        return is_controller_name(controller) and os.path.isdir(self.hosted_folder(controller))

    def add_controller(
        self,
        name: str,
        details: Entry,
        account: Entry,
        models: dict[str, str],
        current: str | None,
        *,
        switch: bool = False,
    ) -> None:
        """`models` gives the UUID of each owner/name."""

        def add(file: Entry) -> None:
            file["controllers"][name] = details
            if switch:
                file["current-controller"] = name

        known: Entry = {"models": _model_entries(models)}
        if current:
            known["current-model"] = current
        self.set_account(name, account)
        self._add_cookie_jar(name)
        self._change(_MODELS, lambda file: file["controllers"].update({name: known}))
        self._change_controllers(add)

    def set_account(self, controller: str, account: Entry) -> None:
        """A session is written as the password too, which is all that python-libjuju reads."""
        if account.get("session") and not account.get("password"):
            account = account | {"password": account["session"]}
        self._change(_ACCOUNTS, lambda file: file["controllers"].update({controller: account}))

    def _add_cookie_jar(self, controller: str) -> None:
        """python-libjuju needs the file, though only Juju's client puts cookies in it."""
        if is_controller_name(controller) and not os.path.exists(jar := self._jar(controller)):
            os.makedirs(os.path.dirname(jar), mode=0o700, exist_ok=True)
            with open(os.open(jar, os.O_CREAT | os.O_WRONLY, 0o600), "w") as file:
                file.write("[]\n")

    def _delete_cookie_jar(self, controller: str) -> None:
        if is_controller_name(controller) and os.path.exists(self._jar(controller)):
            os.unlink(self._jar(controller))

    def remove_account(self, controller: str) -> None:
        self._change(_ACCOUNTS, lambda file: file["controllers"].pop(controller, None))
        self._delete_cookie_jar(controller)
        self._add_cookie_jar(controller)

    def remove_controller(self, name: str) -> None:
        def forget(file: Entry) -> None:
            file["controllers"].pop(name, None)
            if file.get("current-controller") == name:
                del file["current-controller"]

        self._change_controllers(forget)
        for file_name in (_MODELS, _ACCOUNTS):
            self._change(file_name, forget)
        self._delete_cookie_jar(name)

    def update_controller(self, name: str, details: Entry) -> None:
        self._change_controllers(lambda file: file["controllers"].get(name, {}).update(details))

    def switch(self, controller: str, model: str | None = None) -> None:
        if model:
            self._change_models(controller, lambda known: known.update({"current-model": model}))
        self._change_controllers(lambda file: file.update({"current-controller": controller}))

    def add_model(self, controller: str, model: str, uuid: str) -> None:
        entry = _model_entries({model: uuid})
        self._change_models(controller, lambda known: known["models"].update(entry))

    def replace_models(self, controller: str, models: dict[str, str]) -> None:
        self._change_models(controller, lambda known: known.update(models=_model_entries(models)))

    def forget_current_model(self, controller: str) -> None:
        self._change_models(controller, lambda known: known.pop("current-model", None))

    def remove_model(self, controller: str, model: str) -> None:
        def forget(known: Entry) -> None:
            known["models"].pop(model, None)
            if known.get("current-model") == model:
                del known["current-model"]

        self._change_models(controller, forget)

    def _jar(self, controller: str) -> str:
        return self._folder_of("cookies", controller) + ".json"

    def _entries(self, name: str) -> dict[str, Entry]:
        entries: dict[str, Entry] = self._read(name)["controllers"]
        return entries

    def _read(self, name: str) -> Entry:
        path = os.path.join(self.folder, name)
        file = read_mapping(path)
        file["controllers"] = file.get("controllers") or {}
        if fault := _fault(file["controllers"]):
            raise Invalid(f"cannot read {path}: {fault}", cure="fix the file")
        return file

    def _change(self, name: str, change: Callable[[Entry], object]) -> None:
        from grigri.file_locks import locked

        with locked(os.path.join(self.folder, ".files.lock"), create=True):
            file = self._read(name)
            change(file)
            write_mapping(os.path.join(self.folder, name), file)

    def _change_controllers(self, change: Callable[[Entry], object]) -> None:
        """`change` sees each entry with its hosts, which are then stored apart."""

        def change_file(file: Entry) -> None:
            stored = self._entries(_HOSTS)
            file["controllers"] = entries = _with_hosts(file["controllers"], stored)
            listed = {_identity(name, entry) for name, entry in entries.items()}
            change(file)
            hosts = {each: kept for each, kept in stored.items() if each not in listed}
            for name, entry in entries.items():
                if own := {key: entry[key] for key in _HOST_KEYS if key in entry}:
                    hosts[_identity(name, entry)] = own
            if hosts != stored:
                write_mapping(os.path.join(self.folder, _HOSTS), {"controllers": hosts})
            file["controllers"] = {
                name: {key: value for key, value in entry.items() if key not in _HOST_KEYS}
                for name, entry in entries.items()
            }

        self._change(_CONTROLLERS, change_file)

    def _change_models(self, controller: str, change: Callable[[Entry], object]) -> None:
        def change_file(file: Entry) -> None:
            known = file["controllers"].setdefault(controller, {})
            known["models"] = known.get("models") or {}
            change(known)

        self._change(_MODELS, change_file)


def is_controller_name(text: str) -> bool:
    plain = all(c.isalnum() or c in "._-" for c in text)
    return plain and text.isascii() and text[:1].isalnum() and len(text) <= 64


def _with_hosts(entries: dict[str, Entry], hosts: dict[str, Entry]) -> dict[str, Entry]:
    return {name: hosts.get(_identity(name, entry), {}) | entry for name, entry in entries.items()}


def _identity(name: str, entry: Entry) -> str:
    """`juju register` may give the name to another controller, and a restore the UUID."""
    return f"{name}/{entry.get('uuid') or ''}"


def _model_entries(models: dict[str, str]) -> dict[str, Entry]:
    return {model: {"uuid": uuid, "type": "iaas"} for model, uuid in models.items()}


def _fault(entries: object) -> str | None:
    if not isinstance(entries, dict):
        return '"controllers" is not a mapping'
    for name, entry in entries.items():
        if not isinstance(entry, dict):
            return f"controller {quoted(name)} is not a mapping"
        for key in _TEXT_KEYS:
            if not isinstance(entry.get(key) or "", str):
                return f"the {key} of controller {quoted(name)} is not text"
        if not isinstance(entry.get("models") or {}, dict):
            return f"the models of controller {quoted(name)} are not a mapping"
        addresses = entry.get("api-endpoints") or []
        if not isinstance(addresses, list) or not all(map(is_address, addresses)):
            return f"the api-endpoints of controller {quoted(name)} are not a list of host:port"
    return None


def is_address(text: object) -> bool:
    host, _, port = str(text).rpartition(":")
    return bool(host) and port.isdecimal() and len(port) < 6 and int(port) < 65536


def is_owner(account: Entry) -> bool:
    """Whether it is the user that a hosted controller's owner-only socket stands for."""
    return account.get("user") == "admin"


def secret_of(account: Entry) -> str:
    return account.get("password") or account.get("session") or ""


def not_logged_in(controller: str) -> Unauthenticated:
    return Unauthenticated(
        f"you are not logged in to controller {quoted(controller)}", cure="run 'grigri login'"
    )
