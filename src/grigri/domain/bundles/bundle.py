"""What a bundle says, once its overlays are merged and its older spellings are read."""

import re
from dataclasses import field
from typing import Any

from grigri.domain.frozen import frozen
from grigri.domain.network import Exposure

EVERYONE = Exposure(cidrs=("0.0.0.0/0", "::/0"))


@frozen
class BundleMachine:
    base: str = ""
    constraints: str = ""
    annotations: dict[str, str] = field(default_factory=dict)


@frozen
class BundleApplication:
    charm: str  # an absolute path, a name in the store, or a `held_charm`
    channel: str = ""
    revision: int | None = None
    base: str = ""
    num_units: int = 0
    to: tuple[str, ...] = ()
    options: dict[str, Any] = field(default_factory=dict)  # None: the charm's default
    constraints: str = ""
    storage: dict[str, str] = field(default_factory=dict)
    bindings: dict[str, str] = field(default_factory=dict)
    resources: dict[str, str] = field(default_factory=dict)  # a path, a revision or a digest
    annotations: dict[str, str] = field(default_factory=dict)
    trust: bool = False
    exposed: dict[str, Exposure] = field(default_factory=dict)  # by endpoint; "" is all of them
    offers: dict[str, tuple[str, ...]] = field(default_factory=dict)  # endpoints by offer
    acls: dict[str, dict[str, str]] = field(default_factory=dict)  # users' access by offer
    # Those of "trust", "expose" and "constraints" that it gives as false or empty, and so takes
    # away. One that it does not give is left as the model has it.
    cleared: tuple[str, ...] = ()


@frozen
class Bundle:
    applications: dict[str, BundleApplication] = field(default_factory=dict)
    machines: dict[str, BundleMachine] = field(default_factory=dict)
    relations: tuple[tuple[str, str], ...] = ()
    saas: dict[str, str] = field(default_factory=dict)  # offer URLs by their names here
    default_base: str = ""

    def base_of(self, name: str) -> str:
        """An application's own base, or that of its first unit's machine, or the default."""
        application = self.applications[name]
        machine = self.machines.get(application.to[0]) if application.to else None
        return application.base or (machine.base if machine else "") or self.default_base


@frozen
class MachineMap:
    """The user's word on which of the model's machines stand for the bundle's."""

    pairs: dict[str, str] = field(default_factory=dict)
    existing: bool = False  # the others stand for those of the same number


def held_charm(name: str, digest: str) -> str:
    """How a bundle names a local charm that the controller already holds."""
    return f"local:{name}@sha256:{digest}"


def held_digest(reference: str) -> str | None:
    """The digest by which a bundle names a charm or a resource, if it does."""
    match = re.fullmatch(r"(?:local:[^@/]+@)?sha256:([0-9a-f]{64})", reference)
    return match[1] if match else None
