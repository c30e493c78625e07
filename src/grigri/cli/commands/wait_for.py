"""wait-for: return when a query holds for an application, a machine, a model or a unit."""

from grigri.cli.command import MODEL, Arguments, Command, duration
from grigri.cli.query.checking import checked
from grigri.cli.query.evaluation import Evaluation
from grigri.cli.query.goals import Goal
from grigri.cli.render.yaml_text import to_yaml
from grigri.cli.terminal import terminal
from grigri.client import Client
from grigri.client.waiting import TimedOut
from grigri.domain import names
from grigri.domain.errors import Invalid, Misuse, quoted
from grigri.domain.flags import Flag, switch
from grigri.domain.suggested_commands import prose_in_model

_DEFAULT_QUERIES = {
    "application": 'life=="alive" && status=="active"',
    "machine": 'life=="alive" && status=="started"',
    "model": 'life=="alive" && status=="available"',
    "unit": 'life=="alive" && workload-status=="active"',
}
_NAME_CHECKS = {
    "application": names.check_application,
    "machine": names.check_machine,
    "model": names.check_model,
    "unit": names.check_unit,
}
_STATES = {"alive": "is running", "dying": "is being removed", "dead": "has been removed"}


@Command(
    "<application|machine|model|unit> <name>",
    MODEL,
    Flag("query", "The goal state"),
    Flag("timeout", "How long to wait (default 10m)", read=duration, default=600.0),
    switch("summary", "Show the values that the query read (default true)", default=True),
)
def wait_for(args: Arguments) -> None:
    """Wait until a query holds for an application, a machine, a model or a unit.

    By default it waits until the entity exists and is active, a machine started, or a model
    available. Unlike `wait`, it goes on waiting while something is in error.

    A query compares identifiers, such as life and status, with ==, !=, <, <=, > and >=, and
    joins conditions with && and ||. Its functions are len, int, print, startsWith, endsWith and
    forEach.

    Examples:
        grigri wait-for unit db/0
        grigri wait-for application web --query 'len(units) == 3' --timeout 5m
        grigri wait-for model shop --query 'forEach(applications, a => a.status == "active")'
    """
    kind, name, model = _target(args)
    query = checked(_DEFAULT_QUERIES[kind] if args.query is None else args.query, kind)
    with Client.for_model(model) as client:
        if (goal := Goal(client, kind, name, query)).is_gone_as_wanted():
            terminal.note(f"{kind} {quoted(name)} not found, so it counts as removed")
            return
        try:
            reached = goal.wait(args.timeout)
        except TimedOut as error:
            raise TimedOut(prose_in_model(str(error), model)) from None
    if args.summary:
        _summarize(reached)


def _target(args: Arguments) -> tuple[str, str, str | None]:
    """The entity's kind and name, and its model."""
    (kind, name), model = args.words, args.model
    if kind not in _NAME_CHECKS:
        cure = "use application, machine, model or unit"
        raise Misuse(f"cannot wait for {quoted(kind)}", cure=cure)
    if kind == "model":
        if model:
            raise Misuse("wait-for model takes its model as a name", cure="leave out --model")
        model, name = name, name.rpartition(":")[2].rpartition("/")[2]
    try:
        return kind, _NAME_CHECKS[kind](name), model
    except Invalid as error:
        raise Misuse(error.cause, cure=error.cure) from None


def _summarize(reached: Evaluation) -> None:
    subject = reached.subject
    kind = "Application" if subject.kind == "application" else subject.kind  # as Juju spells it
    life = subject.value("life")
    terminal.note(f"{kind} {quoted(subject.name)} {_STATES[life]}")
    if life == "alive":
        terminal.write(to_yaml(reached.summary()))
