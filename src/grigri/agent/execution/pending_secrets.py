"""A hook's uncommitted changes to secrets, on top of what the controller holds.

Its writes to one secret are merged, so that a hook makes at most one revision of it.
"""

from contextlib import suppress
from dataclasses import replace

from grigri.agent.execution.context import HookContext
from grigri.domain.errors import Conflict, Denied, NotFound, quoted
from grigri.domain.secrets import NEVER, Content, check_removable, no_such_secret, not_permitted
from grigri.wire.secrets import GetHoldings, Holdings, ReadSecret, SecretChange, SecretInfo


class PendingSecrets:
    """It is good for one call of a tool, and asks only about the secrets which that names."""

    def __init__(self, context: HookContext, *, with_grants: bool = False) -> None:
        self._context = context
        self._with_grants = with_grants
        self._changes = context.pending.secrets
        self._stored: dict[str, SecretInfo | None] = {}
        self._labels: dict[str, str | None] = {}

    def owned(self, identifier: str) -> SecretInfo | None:
        """If it is the unit's or its application's."""
        changes = self._changes.get(identifier, [])
        if self._is_removed(identifier):
            return None
        if changes and changes[0].kind == "add":
            info: SecretInfo | None = SecretInfo(identifier, changes[0].owner)
        else:
            if identifier not in self._stored:
                self._ask(identifier)
            if info := self._stored.setdefault(identifier, None):
                info = replace(info, rotation=info.rotation or NEVER)
        write = self._earlier_write(identifier)
        return _after_write(info, write) if info and write else info

    def managed_ids(self) -> list[str]:
        return sorted(filter(self.manages, {*self._ask().owned, *self._changes}))

    def labelled(self, label: str) -> str:
        if (identifier := self._with_label(label)) is None:
            raise NotFound(f"secret with label {quoted(label)} not found")
        return identifier

    def manages(self, identifier: str) -> bool:
        info = self.owned(identifier)
        return info is not None and ("/" in info.owner or self._context.is_leader())

    def managed(self, identifier: str) -> SecretInfo:
        if (info := self.owned(identifier)) is None:
            raise not_permitted() if self._exists(identifier) else no_such_secret(identifier)
        if not self.manages(identifier):
            raise not_leader()
        return info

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
        if merged.label:
            self._context.secret_labels[merged.label] = change.id

    def append(self, change: SecretChange) -> None:
        self._changes.setdefault(change.id, []).append(change)

    def remove(self, identifier: str, revision: int | None) -> None:
        """What has gone already is no error."""
        if not self.owned(identifier) and not self._exists(identifier):
            return
        latest = self.managed(identifier).revision
        pending = self._earlier_write(identifier)
        if revision is None:
            self._changes.pop(identifier, None)
            if pending and pending.kind == "add":
                return
        elif not (pending and pending.content):
            check_removable(revision, latest)
        self.append(SecretChange("remove", identifier, revision=revision))

    def read(
        self, identifier: str, source: str, label: str, *, peek: bool, refresh: bool
    ) -> Content:
        if self._is_removed(identifier):
            raise no_such_secret(identifier)
        self._check_label(identifier, label)
        if self._with_label(label) == identifier:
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
        return not self._is_removed(identifier)

    def _newest(self, identifier: str) -> Content:
        return self._context.call(
            ReadSecret(self._context.unit.name, identifier, "inspect")
        ).content

    def _check_label(self, identifier: str, label: str) -> None:
        if self._with_label(label) not in (None, identifier):
            raise Conflict(f"secret with label {quoted(label)} already exists")

    def _with_label(self, label: str) -> str | None:
        """An owner's label comes before one that the unit gave as a reader."""
        if label and label not in self._labels:
            holdings, given = self._ask(label=label), self._context.secret_labels.get(label)
            owned = filter(None, map(self.owned, filter(None, (given, *holdings.owned))))
            found = [*(info.id for info in owned if info.label == label), *holdings.labels.values()]
            self._labels[label] = next((each for each in found if not self._is_removed(each)), None)
        return self._labels.get(label)

    def _ask(self, identifier: str | None = None, label: str | None = None) -> Holdings:
        request = GetHoldings(self._context.unit.name, identifier, label, self._with_grants)
        holdings = self._context.call(request)
        self._stored.update(holdings.owned)
        return holdings

    def _is_removed(self, identifier: str) -> bool:
        """Its removal takes the place of all earlier changes, and so comes first."""
        first = self._changes.get(identifier, [])[:1]
        return any(each.kind == "remove" and each.revision is None for each in first)

    def _earlier_write(self, identifier: str) -> SecretChange | None:
        changes = self._changes.get(identifier, [])
        return next((each for each in changes if each.kind in ("add", "set")), None)

    def _put(self, old: SecretChange | None, new: SecretChange) -> None:
        if old is None:
            self.append(new)
        else:
            changes = self._changes[new.id]
            changes[changes.index(old)] = new


def not_leader() -> Denied:
    return Denied("this unit is not the leader")


def _after_write(info: SecretInfo, change: SecretChange) -> SecretInfo:
    """As in Juju, its revision moves on only with the commit."""
    fields = ("label", "description", "rotation", "expires")
    return replace(info, **{k: v for k, v in vars(change).items() if k in fields and v is not None})
