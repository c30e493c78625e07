"""Which secret hooks are due. No I/O."""

from collections.abc import Iterator
from dataclasses import dataclass

from grigri.agent.hook import Hook
from grigri.wire.secrets import SecretsView


@dataclass(frozen=True)
class SeenSecrets:
    pass


def secret_hooks(seen: SeenSecrets, now: SecretsView) -> Iterator[Hook]:
    del seen, now
    yield from ()


def after_secret_hook(seen: SeenSecrets, hook: Hook, now: SecretsView) -> SeenSecrets:
    del hook, now
    return seen
