"""The launch folder: the client's record of a bootstrap machine that it launches in a cloud.

The intent is on disk before the launch, and the folder goes only after the release. So whenever
the client dies, whatever the cloud has made can still be found.
"""

import contextlib
import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from grigri.client import hosted
from grigri.client.config.clouds import ClientClouds
from grigri.client.config.files import ClientFiles
from grigri.client.ssh.login import PinnedHost, new_key_pair
from grigri.domain.errors import GrigriError, Invalid
from grigri.domain.ssh_keys import parse_key
from grigri.durable import write_durably
from grigri.hosting.bootstrap_machine import BootstrapKeys, LaunchIntent
from grigri.hosting.openssh import known_hosts
from grigri.wire.codec import decode, encode
from grigri.wire.nodes import FIRST_NODE

_LOGIN = "ubuntu"
_UNFINISHED = "unfinished"


@dataclass(frozen=True)
class LaunchFolder:
    files: ClientFiles
    name: str  # the controller's

    @property
    def path(self) -> Path:
        return Path(self.files.launch_folder(self.name))

    def run_subcommand(
        self, subcommand: str, given: object, progress: Callable[[str], object] = str
    ) -> Any:
        """Run a subcommand of `grigri.hosting.bootstrap_machine`."""
        self.path.parent.mkdir(0o700, exist_ok=True)
        self.path.mkdir(0o700, exist_ok=True)
        return hosted.run_subcommand(subcommand, str(self.path), encode(given), progress)

    def commit(self, intent: LaunchIntent) -> None:
        write_durably(self.path / _UNFINISHED, b"")
        write_durably(self.path / "intent.json", encode(intent))

    def finish(self) -> None:
        """From now on the controller may hold work, and goes only if it is named."""
        (self.path / _UNFINISHED).unlink(missing_ok=True)

    def is_leftover(self) -> bool:
        """Whether it is known to be of a bootstrap that failed."""
        return (self.path / _UNFINISHED).exists() or not (self.path / "intent.json").exists()

    def intent(self) -> LaunchIntent | None:
        """With the client's present credential of that name, as the first may have expired."""
        file = self.path / "intent.json"
        try:
            intent = decode(LaunchIntent, json.loads(file.read_bytes()))
        except FileNotFoundError:
            return None
        except (ValueError, TypeError, AttributeError):
            cure = f"release the controller's instances by hand, and delete {self.path}"
            raise Invalid(f"cannot read {file}: it is damaged", cure=cure) from None
        cloud, clouds = intent.cloud, ClientClouds(self.files)
        if cloud.credential_name:
            with contextlib.suppress(GrigriError):
                now = clouds.spec(clouds.cloud(cloud.name), cloud.region, cloud.credential_name)
                if now.endpoint == cloud.endpoint:
                    cloud = replace(cloud, credential=now.credential)
        return replace(intent, cloud=cloud)

    def new_keys(self) -> BootstrapKeys:
        """The host's private key is not kept here: it goes into the user data."""
        new_key_pair(str(self.path / "id_ed25519"), "grigri-bootstrap")
        host = self.path / "first_host_key"
        new_key_pair(str(host), "")
        keys = BootstrapKeys(
            self.public_key(),
            parse_key(host.with_suffix(".pub").read_text()).bare,
            host.read_text(),
        )
        host.unlink()
        host.with_suffix(".pub").unlink()
        self.trust(keys.host_public)
        return keys

    def public_key(self) -> str:
        return (self.path / "id_ed25519.pub").read_text().strip()

    def trust(self, *host_keys: str, node: str = FIRST_NODE) -> None:
        write_durably(self._known_hosts(node), known_hosts(host_keys).encode())

    def host(self, address: str, node: str = FIRST_NODE) -> PinnedHost:
        identity, known = str(self.path / "id_ed25519"), str(self._known_hosts(node))
        return PinnedHost(f"{_LOGIN}@{address}", identity, known)

    def clear(self) -> None:
        """Remove all that the cloud has of the controller."""
        if intent := self.intent():
            self.run_subcommand("release", intent)

    def release(self) -> None:
        self.clear()
        self.discard()

    def discard(self) -> None:
        if self.path.exists():
            hosted.stop(str(self.path))
            shutil.rmtree(self.path)

    def _known_hosts(self, node: str) -> Path:
        return self.path / ("known_hosts" if node == FIRST_NODE else f"known_hosts-{node}")
