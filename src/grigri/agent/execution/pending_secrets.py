"""A hook's uncommitted changes to secrets, on top of what the controller holds.

Its writes to one secret are merged, so that a hook makes at most one revision of it.
"""

from contextlib import suppress
from dataclasses import replace

from grigri.agent.execution.context import HookContext
from grigri.domain.errors import Conflict, Denied, NotFound, quoted
from grigri.domain.secrets import NEVER, Content, check_removable, no_such_secret, not_permitted
from grigri.wire.secrets import GetHoldings, ReadSecret, SecretChange, SecretInfo


class PendingSecrets:
    """It is good for one call of a tool."""

    def __init__(self, context: HookContext) -> None:
        self._context = context
        holdings = context.call(GetHoldings(context.unit.name))
        self.owned = {
            id_: replace(i, rotation=i.rotation or NEVER) for id_, i in holdings.owned.items()
        }
        self._removed: set[str] = set()
        for change in context.pending.secrets:
            self._overlay(change)
        # The owner's label comes last, and so wins.
        labels = holdings.labels | {i.label: i.id for i in self.owned.values() if i.label}
        self._labels = {label: id_ for label, id_ in labels.items() if id_ not in self._removed}

    def labelled(self, label: str) -> str:
        if label not in self._labels:
            raise NotFound(f"secret with label {quoted(label)} not found")
        return self._labels[label]

    def manages(self, identifier: str) -> bool:
        info = self.owned.get(identifier)
        return info is not None and ("/" in info.owner or self._context.is_leader())

    def managed(self, identifier: str) -> SecretInfo:
        if identifier not in self.owned:
            raise not_permitted() if self._exists(identifier) else no_such_secret(identifier)
        if not self.manages(identifier):
            raise not_leader()
        return self.owned[identifier]

    def write(self, change: SecretChange) -> None:
        """Add a secret, or set one that the unit manages."""
        self._check_label(change.id, change.label or "")
        earlier = self._earlier_write(change.id)
        merged = change
        if earlier:
            given = {k: v for k, v in vars(change).items() if v is not None}
            given.update(kind=earlier.kind, owner=earlier.owner, track=earlier.track)
            merged = replace(earlier, **given)
        if merged.kind == "set" and change.content and change.content == self._newest(change.id):
            merged = replace(merged, content=None)
        self._put(earlier, merged)

    def append(self, change: SecretChange) -> None:
        self._context.pending.secrets += (change,)

    def remove(self, identifier: str, revision: int | None) -> None:
        """What has gone already is no error."""
        if identifier not in self.owned and not self._exists(identifier):
            return
        latest, buffered = self.managed(identifier).revision, self._context.pending
        pending = self._earlier_write(identifier)
        if revision is None:
            buffered.secrets = tuple(each for each in buffered.secrets if each.id != identifier)
            if pending and pending.kind == "add":
                return
        elif not (pending and pending.content):
            check_removable(revision, latest)
        self.append(SecretChange("remove", identifier, revision=revision))

    def read(
        self, identifier: str, source: str, label: str, *, peek: bool, refresh: bool
    ) -> Content:
        if identifier in self._removed:
            raise no_such_secret(identifier)
        self._check_label(identifier, label)
        if self._labels.get(label) == identifier:
            label = ""
        elif label and self.manages(identifier):
            self.write(SecretChange("set", identifier, label=label))
            label = ""
        pending = self._earlier_write(identifier)
        if pending and pending.content:
            if refresh or (pending.kind == "add" and not peek):
                self._put(pending, replace(pending, track=True))
            if peek or refresh or pending.track or pending.kind == "add":
                return pending.content
        request = ReadSecret(self._context.unit.name, identifier, label=label, source=source)
        if peek or refresh:
            request = replace(request, mode="peek" if peek else "refresh")
        reading = self._context.call(request)
        self._context.due = max(self._context.due, reading.due)
        return reading.content

    def has_key(self, identifier: str, source: str, key: str, *, newest: bool) -> bool:
        """A look that sets no label, and moves the unit to no other revision."""
        pending = self._earlier_write(identifier)
        peek = newest or (pending is not None and pending.kind == "add")
        return key in self.read(identifier, source, "", peek=peek, refresh=False)

    def _exists(self, identifier: str) -> bool:
        try:
            with suppress(Denied):
                self._newest(identifier)
        except NotFound:
            return False
        return identifier not in self._removed

    def _newest(self, identifier: str) -> Content:
        return self._context.call(
            ReadSecret(self._context.unit.name, identifier, "inspect")
        ).content

    def _check_label(self, identifier: str, label: str) -> None:
        if self._labels.get(label, identifier) != identifier:
            raise Conflict(f"secret with label {quoted(label)} already exists")

    def _earlier_write(self, identifier: str) -> SecretChange | None:
        writes = (each for each in self._context.pending.secrets if each.kind in ("add", "set"))
        return next((each for each in writes if each.id == identifier), None)

    def _put(self, old: SecretChange | None, new: SecretChange) -> None:
        buffered = self._context.pending
        if old is None:
            self.append(new)
        else:
            buffered.secrets = tuple(new if each is old else each for each in buffered.secrets)

    def _overlay(self, change: SecretChange) -> None:
        if change.kind == "add":
            self.owned[change.id] = SecretInfo(change.id, change.owner)
        if (info := self.owned.get(change.id)) is None:
            return
        if change.kind in ("add", "set"):
            self.owned[change.id] = _after_write(info, change)
        elif change.kind == "remove" and change.revision is None:
            del self.owned[change.id]
            self._removed.add(change.id)


def not_leader() -> Denied:
    return Denied("this unit is not the leader")


def _after_write(info: SecretInfo, change: SecretChange) -> SecretInfo:
    """As in Juju, its revision moves on only with the commit."""
    fields = ("label", "description", "rotation", "expires")
    return replace(info, **{k: v for k, v in vars(change).items() if k in fields and v is not None})
