"""What must hold of a rollout, judged by what its units do and not by its own account."""

from dataclasses import dataclass, field

from grigri.agent.unit.local_state import UPGRADED
from grigri.controller.auth.authentication import OWNER
from grigri.domain.names import application_of
from grigri.domain.rollouts.policy import MOVING, UNFINISHED, RolloutPolicy
from grigri.store.records.machines import HALTED
from grigri.wire.why import Why

_ROLLOUTS = """SELECT model, application, id, state, going_back, aborted, old_charm, new_charm,
    message, policy, 'rollouts.policy' FROM rollouts"""
_UNITS = """SELECT u.name, machine, m.up, u.upgrades, json_extract(workload, '$.state'), held_at,
    failure IS NOT NULL, power
    FROM units AS u JOIN machines AS m ON (m.model, m.id) = (u.model, machine)
    WHERE u.model = ? AND application = ? AND u.life = 'alive'"""
_APPLICATION = "SELECT charm, leader FROM applications WHERE model = ? AND name = ?"


@dataclass(frozen=True)
class _Unit:
    name: str
    machine: str
    is_up: bool
    turn: int  # the revision of its last
    workload: str | None
    held_at: int | None
    has_failed: bool
    power: str

    @property
    def is_excused(self):
        """A rollout passes over a stopped unit that is not known to be broken."""
        return self.power in HALTED and not self.has_failed and self.workload != "blocked"


@dataclass(frozen=True)
class _Rollout:
    model: str
    application: str
    id: int
    state: str
    going_back: bool
    aborted: bool
    old_charm: str
    new_charm: str
    message: str
    policy: RolloutPolicy


@dataclass
class _Seen:
    """What has been seen of one rollout."""

    rollout: _Rollout  # as last committed
    turns: dict  # each unit's last
    changing: set = field(default_factory=set)  # the units of its latest turn
    reached: set = field(default_factory=set)  # those that a bad charm has broken
    excused: set = field(default_factory=set)  # those that were stopped in their turn
    is_troubled: bool = False  # whether anything gives it a reason to fail


class RolloutChecks:
    def __init__(self, run):
        self._run, self._store = run, run.store
        self._seen = {}  # by model and application

    def _require(self, condition, detail):
        self._run.invariants.require(condition, "rollouts", detail)

    def _rollouts(self):
        rows = self._store.opened(_ROLLOUTS)
        return [_Rollout(*row, RolloutPolicy(**policy)) for *row, policy in rows]

    def _units(self, rollout):
        rows = self._store.rows(_UNITS, rollout.model, rollout.application)
        return {row[0]: _Unit(*row) for row in rows}

    def on_commit(self):
        before, self._seen = self._seen, {}
        for rollout in self._rollouts():
            key, units = (rollout.model, rollout.application), self._units(rollout)
            turns = {name: unit.turn for name, unit in units.items()}
            if (seen := before.get(key)) is None or seen.rollout.id != rollout.id:
                seen = _Seen(rollout, turns)
            if seen.rollout.state in UNFINISHED:
                seen.is_troubled |= not all(self._is_well(rollout, u) for u in units.values())
                seen.changing = {name for name in seen.changing if name in units}
                seen.reached = {name for name in seen.reached if name in units}
                if given := {name for name in units if turns[name] > seen.turns.get(name, 0)}:
                    self._on_turn(seen, rollout, units, given)
                if rollout.state != seen.rollout.state:
                    self._on_new_state(seen, rollout, units)
                self._excuse(seen, rollout, units)
            seen.rollout, seen.turns, self._seen[key] = rollout, turns, seen

    def _excuse(self, seen, rollout, units):
        """A rollback waits for no unit that is lost or stopped."""
        seen.excused |= {name for name in seen.changing if units[name].is_excused}
        seen.reached -= seen.excused
        seen.changing -= {
            name
            for name, unit in units.items()
            if unit.power in HALTED or (rollout.going_back and not unit.is_up)
        }

    def _on_turn(self, seen, rollout, units, given):
        if rollout.state == "aborted":  # `--rollback` takes them all at once.
            return
        self._require(
            rollout.state in MOVING, f"{sorted(given)} change while it is {rollout.state}"
        )
        busy = given | {
            name for name in seen.changing if not self._has_changed(rollout, units[name])
        }
        self._require(
            len(busy) <= rollout.policy.batch,
            f"{sorted(busy)} are being changed in a batch of {rollout.policy.batch}",
        )
        [(_, leader)] = self._store.rows(_APPLICATION, rollout.model, rollout.application)
        if leader in given and not rollout.going_back:
            waiting = [u for u in units.values() if u.held_at and u.power not in HALTED]
            is_last = given == {leader} and not waiting
            self._require(is_last, f"the leader {leader} does not go last")
        seen.changing = busy

    def _has_changed(self, rollout, unit):
        """Whether it has run upgrade-charm for its turn, and the config-changed that follows."""
        key = rollout.model, unit.machine
        agent = next((each for each in self._run.agents.installed() if each.key == key), None)
        if agent is None:  # Its instance has vanished, and nobody knows yet.
            return True
        local = agent.records[unit.name].seen
        return (local.upgrades or 0) >= unit.turn and local.config != UPGRADED

    def _is_well(self, rollout, unit):
        agent = self._run.agents.of(rollout.model, unit.machine)
        record = agent and agent.records.get(unit.name)
        is_running = record and record.seen.started_in and not record.failed
        return is_running and unit.is_up and not agent.fell_silent and unit.workload != "blocked"

    def _on_new_state(self, seen, rollout, units):
        name, was = rollout.application, seen.rollout
        if rollout.state == "completed":
            self._require(not seen.reached, f"{sorted(seen.reached)} are left on a bad charm")
        if rollout.state in ("completed", "rolled-back", "aborted"):
            [(charm, _)] = self._store.rows(_APPLICATION, rollout.model, name)
            wanted = rollout.old_charm if rollout.going_back else rollout.new_charm
            is_whole = charm == wanted and not any(unit.held_at for unit in units.values())
            self._require(is_whole, f"it is {rollout.state}, but {name} is not all on {wanted}")
        if was.state != "running" or rollout.state not in ("failed", "rolling-back"):
            return
        self._require(seen.is_troubled or rollout.aborted, f"a good one fails: {rollout.message}")
        if rollout.state == "failed" and rollout.policy.on_failure == "rollback":
            self._require(not seen.reached, f"{sorted(seen.reached)} are not put back")

    def on_trouble(self, model, unit):
        """A hook or a check has failed there."""
        if seen := self._seen.get((model, application_of(unit))):
            seen.is_troubled = True

    def on_bad_charm(self, model, unit, url):
        """The charm has done to the unit what a rollout must notice."""
        self.on_trouble(model, unit)
        seen = self._seen.get((model, application_of(unit)))
        if seen is None or (rollout := seen.rollout).state not in UNFINISHED:
            return
        is_new = url == rollout.new_charm != rollout.old_charm
        if is_new and not rollout.going_back and unit not in seen.excused:
            seen.reached.add(unit)
            reached = sorted(seen.reached & seen.turns.keys())
            self._require(len(reached) <= rollout.policy.batch, f"a bad charm reaches {reached}")

    def on_skip(self, model, unit):
        """Its user has vouched for it."""
        if seen := self._seen.get((model, application_of(unit))):
            seen.reached.discard(unit)

    def on_delay(self):
        """A job that is held up for minutes may run out of time."""
        for seen in self._seen.values():
            seen.is_troubled = True

    def on_restore(self):
        """Its units may be anywhere, and the check that it had started has failed."""
        self._seen.clear()
        self.on_commit()
        self.on_delay()

    def check_reasons(self):
        for rollout in self._rollouts():
            if rollout.state in UNFINISHED:
                answer = self._run.cluster.ask(Why(), OWNER, rollout.model)
                said = [each for each in answer.causes if each.name.startswith("rollout-")]
                self._require(
                    any(
                        each.chain[-1].entity == rollout.application
                        and rollout.message in each.summary
                        and (each.cures or rollout.state in MOVING)
                        for each in said
                    ),
                    f"why does not explain the {rollout.state} rollout of {rollout.application}",
                )

    def unfinished(self):
        return [each for each in self._rollouts() if each.state in UNFINISHED]
