"""Playing a step: its commands for the model as it is, and the moments at which that is judged."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from grigri.cli.chaos.session import Found, Session
from grigri.cli.chaos.steps import (
    LATE_DATA,
    Fire,
    MoveLeader,
    Reboot,
    Refresh,
    Relate,
    ScaleDown,
    ScaleUp,
    Step,
)
from grigri.cli.chaos.verdict import stale_message, stale_relation, units_of
from grigri.domain.charm import JUJU_INFO
from grigri.wire.details import ShowUnit
from grigri.wire.snapshot import UnitStatus

T = TypeVar("T")


class Player:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._scaled: set[str] = set()
        self.fixed_scale: dict[str, str] = {}  # by application: why it takes no further unit

    def play(self, step: Step) -> None:
        session = self._session
        if not isinstance(step, Relate):
            self._inject(step)
        match step:
            case Fire():
                self._fire(_picked(self._units(step), step))
            case Reboot():
                self._reboot(step)
            case Refresh():
                charm = session.read().applications[step.application].charm
                # Or the store's charm would count as up to date already.
                force = () if charm.is_local else ("--force-units",)
                session.run("refresh", step.application, "--switch", charm.url, *force)
            case MoveLeader():
                followers = [unit for unit in self._units(step) if not unit.leader]
                session.run("set-leader", _picked(followers, step).name)
            case ScaleUp():
                self._scale_up(step)
            case ScaleDown():
                self._scale_down(step)
            case Relate():
                self._relate(step)
        if step.fault and step.fault != LATE_DATA:
            session.settle()
            session.run("clear-faults")
        session.verify()

    def _units(self, step: Step) -> list[UnitStatus]:
        return units_of(self._session.read(), step.application)

    def _inject(self, step: Step) -> None:
        if step.fault:
            kind, *options = str(step.fault).split()
            self._session.run("inject-fault", kind, *step.targets, *options)

    def _release_held_hooks(self, step: Step) -> None:
        if step.fault == LATE_DATA:
            self._session.settle()
            self._session.run("clear-faults")

    def _fire(self, unit: UnitStatus) -> None:
        run = self._session.run
        run("fire", unit.name, "config-changed")
        if not unit.leader:
            run("fire", unit.name, "leader-settings-changed")
        for relation in self._session.client.call(ShowUnit(unit.name)).relations:
            members = [name for name, each in relation.related_units.items() if each.in_scope]
            if members and relation.endpoint != JUJU_INFO.name:
                where = ("--relation", str(relation.id), "--remote-unit", members[0])
                run("fire", unit.name, f"{relation.endpoint}-relation-changed", *where)

    def _reboot(self, step: Reboot) -> None:
        machines = [unit.machine for unit in self._units(step)]
        # A machine that a step added would have another number when the commands are pasted.
        original = [each for each in machines if each in self._session.baseline.machines]
        for command in ("stop-machine", "start-machine"):
            self._session.run(command, _picked(original or machines, step))

    def _add_unit(self, step: Step) -> str:
        """Beside a unit that is in a container, the new one gets a container too."""
        session, old = self._session, self._units(step)
        machine = session.read().machines[old[0].machine]
        placement = ("--to", f"{machine.container_type}:{machine.host}") if machine.host else ()
        session.run("add-unit", step.application, *placement)
        return self._units(step)[-1].name

    def _remove_unit(self, name: str) -> None:
        has_storage = any(each.attachment for each in self._session.read().storage)
        self._session.run("remove-unit", name, "--no-prompt", *["--destroy-storage"] * has_storage)

    def _scale_up(self, step: ScaleUp) -> None:
        unit = self._add_unit(step)
        self._release_held_hooks(step)
        self._verify_with_one_more(step.application)
        if step.leads and step.application not in self.fixed_scale:
            self._session.run("set-leader", unit)
            self._session.verify()
        self._remove_unit(unit)

    def _verify_with_one_more(self, application: str) -> None:
        """A charm may refuse more units, and a check may count them. The first time tells."""
        if application in self.fixed_scale:
            self._session.settle()
            return
        is_first = application not in self._scaled
        self._scaled.add(application)
        try:
            self._session.verify()
        except Found as found:
            finding = found.finding
            if not (is_first and (finding.kind == "check-failed" or finding.state == "blocked")):
                raise
            self.fixed_scale[application] = finding.summary

    def _scale_down(self, step: ScaleDown) -> None:
        session, units = self._session, self._units(step)
        if check := session.check:  # which may need the first unit, or name others
            units = [unit for unit in units[1:] if not check.names(unit.name)]
        if not units:
            return
        unit = next((each for each in units if each.leader), _picked(units, step))
        if not unit.leader:
            session.run("set-leader", unit.name)
            session.settle()
        self._remove_unit(unit.name)
        session.settle()  # Until it is replaced, the others may rightly miss their quorum.
        self._add_unit(step)

    def _relate(self, step: Relate) -> None:
        session = self._session
        related, given = session.read(), set(self._given_to(step))
        if step.fault != LATE_DATA:
            self._inject(step)
        for ends in step.relations:
            session.run("remove-relation", *map(str, ends))
        session.settle()
        if not step.adds_unit or step.application in self.fixed_scale:
            self._integrate(step)
            return
        unit = self._add_unit(step)
        apart = session.expect(lambda now: stale_relation(related, now, unit, given))
        commands = session.commands.copy()
        self._integrate(step)
        session.verify()
        if finding := stale_message(related, apart, session.read(), unit):
            session.commands = commands  # It shows only while the relation is gone.
            raise Found(finding)
        self._remove_unit(unit)

    def _integrate(self, step: Relate) -> None:
        if step.fault == LATE_DATA:
            self._inject(step)
        for number, ends in enumerate(step.relations):
            if number:
                self._session.settle()
            self._session.run("integrate", *map(str, ends))
        self._release_held_hooks(step)

    def _given_to(self, step: Relate) -> Iterator[str]:
        """The names and values that the application has from the other side of its relations."""
        ids = {each.id for each in self._session.read().relations if each.ends in step.relations}
        for relation in self._session.client.call(ShowUnit(self._units(step)[0].name)).relations:
            if relation.id in ids:
                yield relation.related_application
                yield from relation.application_data.values()
                for unit in relation.related_units.values():
                    yield from unit.data.values()


def _picked(choices: Sequence[T], step: Step) -> T:
    return choices[step.pick % len(choices)]
