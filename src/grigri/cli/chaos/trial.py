"""One chaos test from start to end: the baseline, the snapshot, the rounds and the shrinking."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from grigri.cli.chaos.checkpoint import Checkpoint, check_can_be_taken, check_none_is_left
from grigri.cli.chaos.generator import generate, shape_of
from grigri.cli.chaos.playing import Player
from grigri.cli.chaos.report import Report
from grigri.cli.chaos.session import Found, Session
from grigri.cli.chaos.shrinking import Failure, Steps, shrink
from grigri.cli.chaos.steps import Reboot, Step
from grigri.cli.chaos.verdict import Finding
from grigri.cli.render.text import abridged, plural
from grigri.cli.terminal import terminal
from grigri.client import waiting
from grigri.domain.errors import Conflict, GrigriError, Misuse, NotFound, failing_to, quoted
from grigri.wire.faults import ListFaults
from grigri.wire.snapshot import ModelSnapshot
from grigri.wire.why import Why


def plan(
    session: Session,
    names: Collection[str],
    seed: int,
    rounds: int | None,
    skipped: Collection[str],
) -> Steps:
    """Refuse a model that is not healthy to begin with."""
    with failing_to("run chaos"):
        check_none_is_left(session.client)
        _check_model(session, names)
        try:
            session.settle()
            check_can_be_taken(session.client, session.timeout)
            baseline = session.take_baseline()
        except Found as found:
            said = abridged(found.finding.output.rpartition("\n")[2])
            cause = f"before any step, {found.finding.summary}{said and f': {said}'}"
            cure = "fix that first" if found.finding.kind == "check-failed" else waiting.ASK_WHY
            raise Conflict(cause, cure=cure) from None
        if not (shape := shape_of(baseline, names)).applications:
            raise Conflict("there is no unit to disturb", cure="deploy or add one first")
        if not (steps := generate(shape, seed, rounds, skipped)):
            raise Misuse("--skip leaves no step to take")
    session.take_commands()
    _warn_of_inactive_units(baseline)
    return tuple(steps)


def _check_model(session: Session, names: Collection[str]) -> None:
    model = session.read()
    for name in names:
        if name not in model.applications:
            cure = "run 'grigri status' to list them"
            raise NotFound(f"application {quoted(name)} not found", cure=cure)
    if stopped := " ".join(session.client.call(Why()).stopped):
        raise Conflict("machines are stopped", cure=f"run 'grigri start-machine {stopped}'")
    if session.client.call(ListFaults()):
        raise Conflict("the model has injected faults", cure="run 'grigri clear-faults'")


def _warn_of_inactive_units(model: ModelSnapshot) -> None:
    inactive = {
        unit.application: unit.workload.state
        for unit in model.units.values()
        if unit.workload.state not in ("active", "unknown")
    }
    for name, state in inactive.items():
        terminal.warn(f"{name} is {state} to begin with, so that will count as recovered")


class Trial:
    def __init__(self, session: Session, timeout: float) -> None:
        self._session = session
        self._player = Player(session)
        self._checkpoint = Checkpoint(session.client, timeout)

    @contextmanager
    def run(self, seed: int, steps: Steps) -> Iterator[Report]:
        """The model is put back after the block, so that a fault in that loses no report."""
        terminal.note(f"Seed {seed}, {plural(len(steps), 'round')}. Taking a snapshot")
        with self._checkpoint.kept():
            if failure := self._judge_first_reboot():
                yield Report(seed, (), failure, broke_at_snapshot=True)
            elif failure := self._play(steps, announce=True):
                terminal.note(f"Found: {failure.finding.summary}")
                shortest = shrink(failure, self._replay)
                yield Report(seed, failure.steps, shortest or failure, replayed=bool(shortest))
            else:
                yield Report(seed, steps)
        for name, reason in self._player.fixed_scale.items():
            terminal.warn(f"with one more unit of {name}, only its hooks were judged, as {reason}")

    def _judge_first_reboot(self) -> Failure | None:
        """Taking the snapshot has rebooted every machine."""
        try:
            self._session.verify()
        except Found as found:
            machines = " ".join(each.id for each in self._session.read().hosts)
            reboot = tuple(f"grigri {verb}-machine {machines}" for verb in ("stop", "start"))
            step = Reboot(found.finding.application or "the model")
            return self._failure(found.finding, (step,), [reboot + self._session.take_commands()])
        return None

    def _play(self, steps: Steps, *, announce: bool = False) -> Failure | None:
        session, commands = self._session, list[tuple[str, ...]]()
        session.take_commands()
        for number, step in enumerate(steps, 1):
            line = f"[{number}/{len(steps)}] {step}"
            (terminal.note if announce else terminal.progress)(line)
            if finding := self._try(step):
                return self._failure(finding, steps[:number], [*commands, session.take_commands()])
            commands.append(session.take_commands())
        return None

    def _try(self, step: Step) -> Finding | None:
        try:
            with failing_to(str(step)):
                self._player.play(step)
        except Found as found:
            return found.finding
        return None

    def _replay(self, steps: Steps) -> Failure | None:
        terminal.note(f"Shrinking: {steps[0] if len(steps) == 1 else f'{len(steps)} steps'}")
        try:
            self._checkpoint.restore()
            self._session.forget_hooks()
            return self._play(steps)
        except GrigriError as error:  # The finding is worth more than its shortest form.
            terminal.warn(f"that replay came to nothing: {error}")
            return None

    def _failure(self, finding: Finding, steps: Steps, commands: list[tuple[str, ...]]) -> Failure:
        return Failure(finding, steps, tuple(commands), self._session.client.call(Why()).causes)
