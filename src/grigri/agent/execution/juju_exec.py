"""`juju-exec`, by which cron jobs and people on the machine run a command as a unit."""

import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path

from grigri.agent.execution.commands import CommandResult, run_command
from grigri.agent.execution.context import RelationChoice, new_context_id
from grigri.agent.execution.environment import machine_environment
from grigri.agent.execution.processes import CONTEXT_VARIABLE
from grigri.agent.services import Services
from grigri.agent.tools.command import HELP, Caller, Given, Reply, describe, parse, refusal
from grigri.agent.tools.relations import relation_number
from grigri.agent.unit.worker import UnitWorker
from grigri.domain.errors import Invalid, Misuse, NotFound, quoted
from grigri.domain.flags import Flag, switch
from grigri.domain.names import is_unit

_FLAGS = (
    Flag("u", "the unit; if empty, the machine's only one"),
    switch("no-context", "run as no unit, but still between hooks"),
    Flag("relation r", "run as in a hook of this relation"),
    Flag("remote-unit", "the remote unit; by default the only one"),
    Flag("remote-app", "the remote application"),
    switch("force-remote-unit", "take any remote unit, or none"),
    switch("operator", "run where the charm runs, which on a machine is always so"),
    HELP,
)


def juju_exec(services: Services, units: Mapping[str, UnitWorker], caller: Caller) -> Reply:
    """Run commands in a unit's hook context."""
    flags, words = parse(caller.words, _FLAGS, takes_command=True)
    if "help" in flags:
        usage = describe("juju-exec", "[<unit-name>] <commands>", juju_exec.__doc__ or "", _FLAGS)
        return Reply(stdout=usage.encode())
    if caller.in_hook:
        raise Misuse("juju-exec cannot be called from within a hook")
    if "no-context" in flags:
        if "u" in flags:
            raise Misuse("-no-context cannot be passed with an explicit unit-name")
        return _reply(_run_without_context(services, _script(words), caller))
    name, words = _unit(flags, words, units)
    script = _script(words)
    if (worker := units.get(name)) is None:
        raise NotFound(f"unit {quoted(name)} not found on this machine")
    return _reply(worker.execute(script, _relation(flags)))


def _unit(flags: Given, words: list[str], units: Collection[str]) -> tuple[str, list[str]]:
    """The unit's name, and the words that are left."""
    if "u" not in flags and not words:
        raise Misuse("missing unit-name")
    given = flags["u"] if "u" in flags else words[0]
    if is_unit(name := re.sub(r"^unit-(.+)-([0-9]+)$", r"\1/\2", given)):
        return name, words if "u" in flags else words[1:]
    if len(units) == 1 and not flags.get("u"):
        return next(iter(units)), words
    cure = f"name a unit of this machine: {', '.join(sorted(units)) or 'it has none'}"
    raise Misuse(f"{quoted(given)} is not a valid tag" if given else "no unit", cure=cure)


def _script(words: list[str]) -> str:
    """One word is a script. Of several, each stays whole, but `;` and `A=b` keep their meaning."""
    if not words:
        raise Misuse("missing commands")
    if words[0].startswith("-"):
        raise Misuse(f"option provided but not defined: {words[0]}")
    if len(words) == 1:
        return words[0]
    return " ".join(
        '"{}"'.format(re.sub(r'["$\\]', r"\\\g<0>", word)) if re.search(r'[\s"$\\]', word) else word
        for word in words
    )


def _relation(flags: Given) -> RelationChoice | None:
    unit, application = flags.get("remote-unit", ""), flags.get("remote-app", "")
    if unit and not is_unit(unit):
        raise Misuse(f"remote unit {quoted(unit)} is not a valid unit name")
    if not flags.get("relation"):
        if unit or application:
            what = f"unit: {unit}" if unit else f"app: {application}"
            raise Invalid(f"remote {what}, provided without a relation", cure="add -r")
        return None
    if (number := relation_number(flags["relation"])) is None:
        raise Invalid("invalid relation id", cure="if -r is the command's own, put -- before that")
    return RelationChoice(number, unit, application, "force-remote-unit" in flags)


def _run_without_context(services: Services, script: str, caller: Caller) -> CommandResult:
    """As if the caller ran it itself, in its own folder and environment."""
    entries = os.fsdecode(Path(f"/proc/{caller.pid}/environ").read_bytes()).split("\0")
    inherited = {
        name: value for name, _, value in (each.partition("=") for each in entries) if name
    }
    context = new_context_id("exec")
    environment = machine_environment(services.view, context) | inherited
    with services.machine_lock.held():
        return run_command(
            services, script, caller.folder, environment | {CONTEXT_VARIABLE: context}
        )


def _reply(result: CommandResult) -> Reply:
    stdout, stderr = bytes(result.stdout.kept), bytes(result.stderr.kept)
    if result.status == "completed" and not result.truncation:
        return Reply(result.code or 0, stdout, stderr)
    error = refusal("; ".join(filter(None, (result.message, result.truncation)))).stderr
    separator = b"\n" if stderr and not stderr.endswith(b"\n") else b""
    return Reply(result.code or 1, stdout, stderr + separator + error)
