"""Waiting until a query holds for one entity, which need not exist yet."""

import time
from dataclasses import replace

from grigri.cli.query.evaluation import Evaluation
from grigri.cli.query.scopes import Entity, Model
from grigri.cli.query.syntax import Comparison, Constant, Name, Node
from grigri.cli.render.text import printable
from grigri.cli.terminal import terminal
from grigri.client import Client
from grigri.client.waiting import ASK_WHY, Failed, TimedOut
from grigri.client.watching import later_states
from grigri.domain.errors import GrigriError, NotFound, quoted
from grigri.retry import polling
from grigri.wire.changes import ModelChanges, ReadChanges
from grigri.wire.status import AwaitSettled, AwaitStatus


class Goal:
    def __init__(self, client: Client, kind: str, name: str, query: Node) -> None:
        self._client, self._kind, self._name, self._query = client, kind, name, query
        self._title = f"{kind} {quoted(name)}"
        self._last: Evaluation | None = None
        self._last_note = ""

    def is_gone_as_wanted(self) -> bool:
        """A removal can be over before the wait for it begins."""
        match self._query:
            case Comparison(operator="==", left=Name(name="life"), right=Constant(value="dead")):
                return not self._exists()
        return False

    def wait(self, timeout: float) -> Evaluation:
        """The first evaluation that holds."""
        deadline = time.monotonic() + timeout
        first = self._first_state(timeout)
        if reached := self._look(first):
            return reached
        try:
            for state in later_states(self._client, first, deadline):
                if reached := self._look(state):
                    return reached
        except NotFound:
            if not self._last:
                raise
            return self._after_removal(self._last.subject)
        raise self._timed_out()

    def _exists(self) -> bool:
        try:
            state = self._client.call(ReadChanges())
        except NotFound:
            if self._kind != "model":
                raise
            return False
        return self._kind == "model" or bool(Model(state).find(self._kind, self._name))

    def _first_state(self, timeout: float) -> ModelChanges:
        """A model that does not exist has no long poll to hold."""
        for _ in polling(timeout, 0.25, longest=2):
            try:
                return self._client.call(ReadChanges())
            except NotFound:
                if self._kind != "model":
                    raise
                self._note("not found")
        raise self._timed_out()

    def _look(self, state: ModelChanges) -> Evaluation | None:
        name = state.snapshot.model.name if self._kind == "model" else self._name
        if subject := Model(state).find(self._kind, name):
            if (evaluation := self._evaluate(subject)).holds:
                return evaluation
            is_application = self._kind == "application"
            self._note(f'found with "{subject.value("status")}"' if is_application else "found")
        elif self._last:
            return self._after_removal(self._last.subject)
        else:
            self._note("not found")
        return None

    def _after_removal(self, subject: Entity) -> Evaluation:
        """The query gets a last chance, as it may be waiting for just that."""
        if not (evaluation := self._evaluate(replace(subject, is_removed=True))).holds:
            raise Failed(
                f"{self._kind} {self._name} removed before it reached the goal state",
                cure="""to wait for a removal, use --query 'life=="dead"'""",
            )
        return evaluation

    def _evaluate(self, subject: Entity) -> Evaluation:
        self._last = Evaluation(self._query, subject)
        for line in self._last.printed:
            terminal.write(f"{printable(line)}\n")
        return self._last

    def _note(self, state: str) -> None:
        if state != self._last_note:
            terminal.note(f"{self._title} {state}, waiting...")
        self._last_note = state

    def _timed_out(self) -> TimedOut:
        cause = f"timed out waiting for {quoted(self._name)} to reach goal state"
        if not self._last:
            listing = "models" if self._kind == "model" else "status"
            cure = f"run 'grigri {listing}' to see what there is"
            return TimedOut(f"{cause}: {self._title} not found", cure=cure)
        findings = ", ".join(self._last.findings()) or "the query is false"
        return TimedOut("; ".join([f"{cause}: {findings}", *self._reasons()]), cure=ASK_WHY)

    def _reasons(self) -> tuple[str, ...]:
        """What `wait` would say: the work that is left, and then the charms' own messages."""
        names = () if self._kind == "model" else (self._name,)
        request = AwaitSettled(names) if self._kind == "machine" else AwaitStatus("active", names)
        try:
            progress = self._client.call(request)
        except GrigriError as error:
            return (error.cause,)
        return progress.failures + progress.pending
