"""The planner of a rollout: a snapshot in, the next step and its reason out.

- One batch is changed at a time, and no other begins until each of its units has passed.
- Units in error go first, and units that cannot take a charm yet go late. The leader goes last
  and alone. That order is decided afresh for each batch.
- A unit on a stopped machine goes after even the leader, unjudged, once another has passed. It
  changes at its start. To stop a unit that has already failed its turn does not excuse the failure.
- A unit that passed earlier, and has broken since, is a failure too.
- A rollback runs no check, which was written for the new revision, and waits for no lost unit.
"""

from dataclasses import replace

from grigri.domain.frozen import frozen
from grigri.domain.names import natural_order
from grigri.domain.rollouts.health import Gate, UnitHealth, judge, known_fault
from grigri.domain.rollouts.policy import RolloutPolicy
from grigri.domain.times import format_duration


@frozen
class RolloutSnapshot:
    """It leaves out units that are being removed."""

    policy: RolloutPolicy
    now: float
    deadline: float  # of the batch, or of the wait for the next
    going_back: bool = False
    has_passed: bool = False  # whether an earlier batch has
    batch: tuple[tuple[Gate, UnitHealth], ...] = ()
    # These two matter only between batches, and need hold only the first in their order.
    waiting: tuple[UnitHealth, ...] = ()  # for their turn
    changed: tuple[UnitHealth, ...] = ()  # in earlier batches, and perhaps broken now


@frozen
class Begin:
    units: tuple[UnitHealth, ...]


@frozen
class Wait:
    reason: str
    gates: tuple[Gate, ...] = ()
    checks: tuple[str, ...] = ()  # the units on which to start the check


@frozen
class Pass:
    units: tuple[str, ...]
    lost: tuple[str, ...] = ()  # each with its reason; they go back when their agents return
    stopped: tuple[str, ...] = ()


@frozen
class Fail:
    unit: str
    reason: str
    was_changed: bool = True  # If not, the new revision is not to blame.


@frozen
class Finish:
    pass


Step = Begin | Wait | Pass | Fail | Finish


def next_step(snapshot: RolloutSnapshot) -> Step:
    return _judge_batch(snapshot) if snapshot.batch else _choose_batch(snapshot)


def _judge_batch(snapshot: RolloutSnapshot) -> Step:
    policy = replace(snapshot.policy, check="") if snapshot.going_back else snapshot.policy
    for gate, unit in () if snapshot.going_back else snapshot.batch:
        if unit.stopped and (fault := known_fault(gate, unit)):
            return Fail(unit.name, fault)
    stopped = tuple(unit.name for _, unit in snapshot.batch if unit.stopped)
    absent = (unit for _, unit in snapshot.batch if unit.absence and not unit.stopped)
    lost = {unit.name: unit.absence for unit in absent if snapshot.going_back}
    verdicts = {
        unit.name: judge(gate, unit, policy, snapshot.now)
        for gate, unit in snapshot.batch
        if unit.name not in (*lost, *stopped)
    }
    for name, verdict in verdicts.items():
        if verdict.outcome == "failed":
            return Fail(name, verdict.reason)
    pending = [name for name, verdict in verdicts.items() if verdict.outcome != "passed"]
    if not pending:
        return Pass(tuple(verdicts), tuple(f"{name}: {why}" for name, why in lost.items()), stopped)
    first, reason = pending[0], verdicts[pending[0]].reason
    if snapshot.now >= snapshot.deadline:
        return Fail(first, f"not healthy within {format_duration(policy.timeout)}: {reason}")
    return Wait(
        f"{first}: {reason}",
        tuple(verdicts[g.unit].gate if g.unit in verdicts else g for g, _ in snapshot.batch),
        tuple(name for name in pending if verdicts[name].outcome == "check"),
    )


def _choose_batch(snapshot: RolloutSnapshot) -> Step:
    for unit in () if snapshot.going_back else snapshot.changed:
        gate = Gate(unit.name, passed=True)
        if unit.stopped and (fault := known_fault(gate, unit)):
            return Fail(unit.name, fault)
        verdict = judge(gate, unit, snapshot.policy, snapshot.now)
        if verdict.outcome == "failed":
            return Fail(unit.name, verdict.reason)
    if not snapshot.waiting:
        return Finish()
    first, *others = sorted(snapshot.waiting, key=_turn)
    beside = [unit for unit in others if unit.is_available and not unit.leader]
    batch = (first, *beside[: snapshot.policy.batch - 1])
    for unit in () if snapshot.going_back else batch:
        if not (unit.stopped and snapshot.has_passed) and (reason := _delay(unit)):
            if snapshot.now < snapshot.deadline:
                return Wait(f"{unit.name} cannot take its turn yet: {reason}")
            limit = format_duration(snapshot.policy.timeout)
            cause = f"not ready for its turn within {limit}: {reason}"
            return Fail(unit.name, cause, was_changed=False)
    return Begin(batch)


def _turn(unit: UnitHealth) -> tuple[object, ...]:
    return (
        unit.stopped,
        unit.leader,
        not unit.is_available,
        not unit.failure,
        natural_order(unit.name),
    )


def _delay(unit: UnitHealth) -> str:
    """The status that a unit has in the middle of a hook is not the one to return to."""
    if unit.absence or unit.failure:
        return unit.absence
    return unit.busy if not unit.started or unit.workload != "active" else ""
