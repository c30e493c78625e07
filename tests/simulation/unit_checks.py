"""What must hold between the store and the units: their writes, charms, tasks and news."""

from dataclasses import asdict, replace

from grigri.domain.errors import Denied, NotFound
from grigri.domain.names import application_of
from grigri.operations.secrets.revisions import content_of
from grigri.store.records.secrets import Secret
from grigri.wire.agent import Watch
from grigri.wire.secrets import ReadSecret
from tests.simulation.charm import KEY
from tests.simulation.invariants import differences

_STATE = """SELECT data, 'unit_states.data' FROM units AS u
    LEFT JOIN unit_states AS s ON (s.model, unit) = (u.model, name)
    WHERE u.model = ? AND name = ?"""
_MEMBER = """SELECT data, 'relation_members.data' FROM relation_members
    WHERE model = ? AND relation = ? AND unit = ?"""
_PRESENT = f"{_MEMBER} AND present"
_SIDE = """SELECT data, 'relation_sides.data' FROM relation_sides
    WHERE model = ? AND relation = ? AND application = ?"""
_CHARM = """SELECT a.charm, digest, u.charm FROM units AS u
    JOIN applications AS a ON (a.model, a.name) = (u.model, u.application)
    JOIN charms AS c ON (c.model, c.url) = (a.model, a.charm) WHERE u.model = ? AND u.name = ?"""
_OFFERED = """SELECT c.model, r.id, source, c.relation, name FROM consumers AS c
    JOIN relation_sides AS s ON (s.model, application) = (c.model, name)
    JOIN relations AS r ON (r.model, r.id) = (s.model, s.relation) WHERE suspension IS NULL"""
_HALF = """SELECT substr(unit, instr(unit, '/')), data, 'relation_members.data'
    FROM relation_members WHERE model = ?1 AND relation = ?2 AND NOT departing
    UNION ALL SELECT '', data, 'relation_sides.data' FROM relation_sides
    WHERE model = ?1 AND relation = ?2"""
_TASKS = """SELECT id, json_extract(status, '$'), parameters, 'tasks.parameters'
    FROM tasks WHERE action = 'renew'"""
_TRACKED = "SELECT secret FROM secret_consumers WHERE model = ? AND unit = ?"


class UnitChecks:
    def __init__(self, run):
        self._run, self._store, self._require = run, run.store, run.invariants.require
        self.acknowledged = {}  # the last serial, by the query that reads it back and its values
        self._actions_run = set()

    def on_acknowledgement(self, model, unit, writes):
        bags = {(_STATE, model, unit): writes.state}
        for number, data in writes.unit_data.items():
            bags[_PRESENT, model, number, unit] = data
        for number, data in writes.application_data.items():
            bags[_SIDE, model, number, application_of(unit)] = data
        bags |= {(Secret, model, each.id): each.content for each in writes.secrets if each.content}
        written = {place: int(data[KEY]) for place, data in bags.items() if data}
        self._check_writes(written, must_exist=True)
        self.acknowledged |= written

    def on_entry(self, model, unit, relation):
        """A unit that is back from a suspension starts with new data."""
        self.acknowledged.pop((_PRESENT, model, relation, unit), None)

    def _check_writes(self, written, *, must_exist=False):
        """A write may go with its unit, its relation or its secret."""
        for (where, model, *key), serial in written.items():
            if where is Secret:
                found = self._secret(model, *key) or [{}] * must_exist
            else:
                found = [data for (data,) in self._store.opened(where, model, *key)]
            for data in found:
                is_there = int(data.get(KEY, 0)) >= serial
                self._require(is_there, "hook writes", f"write {serial} to {key} is lost: {data}")

    def _secret(self, uuid, name):
        if not self._store.rows("SELECT 1 FROM secrets WHERE model = ? AND id = ?", uuid, name):
            return []
        with self._run.cluster.inspection() as scope:
            secret = (model := scope.model(uuid)).one(Secret, name)
            return [content_of(model, secret, secret.latest)]

    def on_action(self, task):
        serial = task.parameters[KEY]
        self._require(serial not in self._actions_run, "actions", f"task {task.id} runs twice")
        self._actions_run.add(serial)

    def check_views(self):
        """An agent that has not been woken knows all that there is to know."""
        for agent in self._run.agents.accepted():
            if not agent.woken:
                whole = self._run.cluster.ask(Watch(), agent.caller)
                known = replace(agent.view, revision=whole.revision, roster=whole.roster)
                if known != whole:
                    missed = differences(asdict(known), asdict(whole))
                    detail = f"the agent of machine {agent.caller.machine} was not told of {missed}"
                    self._require(False, "announcements", detail)

    def check_settled(self):
        self.check_views()
        self._check_writes(self.acknowledged)
        self._check_tasks()
        self._check_offers()
        for agent in self._run.agents.accepted():
            for name, unit in agent.view.units.items():
                self._check_charm(agent, name)
                for topic in self._unheard(agent, unit):
                    self._require(False, "announcements", f"no hook told {name} of {topic}")

    def _check_tasks(self):
        for number, status, parameters in self._store.opened(_TASKS):
            has_run = parameters[KEY] in self._actions_run
            is_true = has_run if status == "completed" else status in ("failed", "cancelled")
            self._require(is_true, "actions", f"task {number} is {status}; it has run: {has_run}")

    def _check_offers(self):
        for model, number, source, far_number, name in self._store.rows(_OFFERED):
            near, far = (
                sorted((owner, sorted(data.items())) for owner, data in rows)
                for rows in (
                    self._store.opened(_HALF, model, number),
                    self._store.opened(_HALF, source, far_number),
                )
            )
            self._require(near == far, "announcements", f"{name}'s halves differ: {near}, {far}")

    def _check_charm(self, agent, name):
        [(url, digest, shown)] = self._store.rows(_CHARM, agent.caller.model, name)
        held = agent.charms[name]
        self._require(
            (held.url, held.digest, shown) == (url, digest, url),
            "charms",
            f"{name} has {held.url} ({held.digest[:6]}) in place of {url} ({digest[:6]})",
        )

    def _unheard(self, agent, unit):
        """Whatever is now other than the unit's charm last read it."""
        charm, model = agent.programs[unit.name], agent.caller.model
        if charm.config != unit.config:
            yield "its config"
        for number, relation in unit.relations.items():
            if relation.endpoint.name == "juju-info":
                continue
            owners = dict.fromkeys(relation.members, _MEMBER) | {relation.remote_application: _SIDE}
            for owner, query in owners.items():
                [(data,)] = self._store.opened(query, model, number, owner)
                if charm.bags.get((number, owner), {}) != data:
                    yield f"the data of {owner} in relation {number}"
        followed = self._store.column(_TRACKED, model, unit.name)
        if unit.config["note"] and not self._run.users.have_revoked:
            followed.append(unit.config["note"].rpartition(":")[2])
        for name in sorted(charm.secrets.keys() & followed):
            try:
                now = self._run.cluster.ask(ReadSecret(unit.name, name, "inspect"), agent.caller)
            except (Denied, NotFound):
                continue
            if now.content != charm.secrets[name]:
                yield f"the content of secret {name}"
