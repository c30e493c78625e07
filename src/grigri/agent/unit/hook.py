"""Hooks, and the other steps that the resolver can choose for a unit."""

from typing import Literal

from grigri.domain.frozen import frozen

HookKind = Literal[
    "install",
    "leader-elected",
    "leader-settings-changed",
    "config-changed",
    "start",
    "upgrade-charm",
    "update-status",
    "stop",
    "remove",
    "relation-created",
    "relation-joined",
    "relation-changed",
    "relation-departed",
    "relation-broken",
    "storage-attached",
    "storage-detaching",
    "secret-changed",
    "secret-rotate",
    "secret-expired",
    "secret-remove",
]


@frozen
class Hook:
    kind: HookKind
    relation: int | None = None
    endpoint: str = ""
    remote_application: str = ""
    remote_unit: str = ""  # empty in relation-changed: the application's bag has changed
    departing_unit: str = ""
    storage: str = ""  # an id, like data/0
    secret: str = ""  # a URI
    secret_label: str = ""
    secret_revision: int = 0

    @property
    def name(self) -> str:
        owner = self.endpoint or self.storage.partition("/")[0]
        return f"{owner}-{self.kind}" if owner else self.kind

    @property
    def running_message(self) -> str:
        """Its unit's status, in Juju's words."""
        subject = self.remote_unit or self.secret
        if self.kind in ("secret-expired", "secret-remove") and self.secret_revision:
            subject += f"/{self.secret_revision}"
        return f"running {self.name} hook" + (f" for {subject}" if subject else "")


@frozen
class Enter:
    relation: int


@frozen
class Leave:
    relation: int


@frozen
class Mount:
    storage: str


@frozen
class Unmount:
    storage: str


@frozen
class Wait:
    """No hook may run until the view changes."""

    reason: str


@frozen
class Hold:
    """The next hook may not run until an injected fault is cleared. Tasks may."""

    hook: Hook


@frozen
class Resign:
    """Give up the leadership, as `set-leader` asks."""

    handover: int


@frozen
class Skip:
    """Count a failed hook as done, for `resolved --no-retry` or as it may not run again."""

    hook: Hook


@frozen
class Finish:
    pass


Step = Hook | Enter | Leave | Mount | Unmount | Wait | Hold | Resign | Skip | Finish
