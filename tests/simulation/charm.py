"""What every simulated unit's charm does in its hooks and its action.

Each value that it writes is a number higher than all before, so the store's can be told from an
older one. It notes what it reads, and reads a thing only in the hook that announces it.
"""

from contextlib import suppress

from grigri.domain.errors import Denied, NotFound
from grigri.domain.ports import OpenPort, PortRange
from grigri.domain.secrets import is_secret_uri, new_secret_id, secret_uri, split_uri
from grigri.wire.hooks import HookWrites, ReadBags, SetStatus
from grigri.wire.secrets import GetHoldings, ReadSecret, SecretChange

KEY = "serial"


def new_value(run):
    return {KEY: f"{next(run.serials):08}"}  # It is valid base64 too, as a secret's must be.


class Charm:
    def __init__(self, run, agent, name):
        self._run, self._agent, self._name = run, agent, name
        self.config = None
        self.bags = {}  # by relation and owner
        self.secrets = {}  # their content, by id
        self.status = None  # It sets none until a version blocks.

    @property
    def _unit(self):
        return self._agent.view.units[self._name]

    def read(self, hook):
        if hook.kind == "config-changed":
            self.config = self._unit.config
            self._read_secret(self.config["note"], "tracked")
            self._assess()
        elif hook.kind == "relation-changed":
            owner = hook.remote_unit or hook.remote_application
            with suppress(NotFound):  # The relation has gone.
                bags = self._agent.call(ReadBags(self._name, hook.relation, (owner,)))
                data = self.bags[hook.relation, owner] = bags[owner].data if bags else {}
                self._read_secret(data.get("secret"), "tracked")
        elif hook.kind == "relation-departed":
            self.bags.pop((hook.relation, hook.remote_unit), None)
        elif hook.kind == "relation-broken":  # After a restore, another may get its number.
            self.bags = {key: data for key, data in self.bags.items() if key[0] != hook.relation}
        elif hook.kind == "secret-changed":
            self._read_secret(hook.secret, "refresh")

    def _assess(self):
        held, was_blocked = self._agent.charms[self._name], self.status == "blocked"
        if held.digest in self._run.store.blocking:
            self.status = "blocked"
            if not was_blocked:
                self._run.rollout_checks.on_bad_charm(
                    self._agent.caller.model, self._name, held.url
                )
        elif was_blocked:
            self.status = "active"
        self.update_status()

    def update_status(self):
        if self.status:
            self._agent.call(SetStatus(self._name, self.status, "as its version says"))

    def run_check(self):
        """The results of a rollout's check."""
        held = self._agent.charms[self._name]
        if held.digest not in self._run.store.failing_checks:
            return {"return-code": 0}
        self._run.rollout_checks.on_bad_charm(self._agent.caller.model, self._name, held.url)
        return {"return-code": 1}

    def _read_secret(self, uri, mode):
        if uri and is_secret_uri(uri):
            source, name = split_uri(uri, self._agent.caller.model)
            self.secrets.pop(name, None)
            with suppress(NotFound, Denied):
                request = ReadSecret(self._name, name, mode, source=source)
                self.secrets[name] = self._agent.call(request).content

    def writes_in(self, hook):
        if hook.kind == "start" and self._name.startswith("web/"):
            port = 8000 + int(self._name.partition("/")[2])
            return HookWrites(ports=(OpenPort(PortRange("tcp", port, port)),))
        if hook.kind in ("install", "upgrade-charm", "config-changed"):
            return HookWrites(state=new_value(self._run))
        if hook.kind == "relation-joined":
            return self._publish([hook.relation])
        if hook.kind == "secret-remove":
            _, name = split_uri(hook.secret, self._agent.caller.model)
            return HookWrites(
                secrets=(SecretChange("remove", name, revision=hook.secret_revision),)
            )
        return HookWrites()

    def writes_in_action(self):
        return self._publish(self._unit.relations)

    def _publish(self, numbers):
        """New values for the relations. A database's leader also lends them a new password."""
        unit, value = self._unit, new_value(self._run)
        relations = [unit.relations[each] for each in numbers if each in unit.relations]
        own = {each.id: value for each in relations}
        shared, secrets = dict(own) if unit.leader else {}, []
        if unit.leader and (clients := [each for each in relations if each.endpoint.name == "sql"]):
            secrets = [self._new_password(value)]
            name = secrets[0].id
            for each in clients:
                shared[each.id] = value | {"secret": secret_uri(name, self._agent.caller.model)}
                subject = each.remote_application
                secrets.append(SecretChange("grant", name, relation=each.id, subject=subject))
        return HookWrites(own, shared, value, secrets=tuple(secrets))

    def _new_password(self, content):
        for name in self._agent.call(GetHoldings(self._name)).owned:
            return SecretChange("set", name, content=content)
        return SecretChange("add", new_secret_id(), self._name.partition("/")[0], content)
