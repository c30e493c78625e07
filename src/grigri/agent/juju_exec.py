"""`juju-exec`, by which cron jobs and people on the machine run a command as a unit."""

import re
from collections.abc import Mapping

from grigri.agent.commands import CommandResult, run_command
from grigri.agent.context import new_context_id
from grigri.agent.environment import machine_environment
from grigri.agent.services import Services
from grigri.agent.tools.command import Caller, Reply, refusal
from grigri.agent.unit import UnitWorker
from grigri.domain.errors import quoted

_USAGE = "Usage: juju-exec [-u] <unit-name> <commands>\n       juju-exec --no-context <commands>\n"


def juju_exec(services: Services, units: Mapping[str, UnitWorker], caller: Caller) -> Reply:
    if caller.in_hook:
        return refusal("juju-exec cannot be called from within a hook")
    match caller.words:
        case ["--help" | "-h", *_]:
            return Reply(stdout=_USAGE.encode())
        case ["--no-context", *words] if words:
            environment = machine_environment(services.view, new_context_id("exec"))
            with services.machine_lock.held():
                return _reply(run_command(services, " ".join(words), caller.folder, environment))
        case ["-u", name, *words] | [name, *words] if words and not name.startswith("-"):
            name = re.sub(r"^unit-(.+)-([0-9]+)$", r"\1/\2", name)
            if name not in units:
                return refusal(f"unit {quoted(name)} not found on this machine")
            return _reply(units[name].execute(" ".join(words)))
        case [flag, *_] if flag.startswith("-") and flag not in ("-u", "--no-context"):
            return refusal(f"option provided but not defined: {flag}", code=2)
    return refusal("missing unit-name or commands; run 'juju-exec --help'", code=2)


def _reply(result: CommandResult) -> Reply:
    if result.status != "completed":
        return refusal(result.message)
    return Reply(result.code or 0, bytes(result.stdout), bytes(result.stderr))
