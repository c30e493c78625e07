"""exec: run a command on units or machines."""

import math
import shlex
import time

from grigri.cli.changes import show_plan
from grigri.cli.command import (
    COLOR,
    DRY_RUN,
    MODEL,
    NO_COLOR,
    UTC,
    Arguments,
    Command,
    comma_separated,
    output_flags,
)
from grigri.cli.following.task_runs import (
    BACKGROUND,
    await_tasks,
    check_background,
    show_outcome,
    show_scheduled,
    wait_time,
)
from grigri.cli.render.task_results import plain_output
from grigri.client import Client
from grigri.domain.errors import Misuse
from grigri.domain.flags import Flag, switch
from grigri.wire.tasks import Exec

_DEFAULT_WAIT = 300.0


@Command(
    "<command> [<argument>...]",
    MODEL,
    Flag(
        "unit u", "Units, or application/leader; a list has commas", repeats=True, completes="unit"
    ),
    Flag(
        "application app a",
        "Every unit of these applications",
        repeats=True,
        completes="application",
    ),
    Flag("machine", "Machines", repeats=True, completes="machine"),
    switch("all", "Every machine"),
    Flag("wait", "How long the command may take (default 5m); 0 is no limit", read=wait_time),
    switch("parallel", "On a machine, do not wait for running hooks", default=True),
    Flag("execution-group", "Commands of one group run one at a time", default=""),
    BACKGROUND,
    *output_flags("plain", "json", "yaml"),
    UTC,
    COLOR,
    NO_COLOR,
    DRY_RUN,
    lacks="operator",
    name="exec",
)
def exec_command(args: Arguments) -> None:
    """Run a command on units or machines.

    On a unit it runs in a hook's context, with the hook tools. One argument is a line for the
    shell; several are quoted, so each stays one word. Put -- before a command that has options.

    Examples:
        grigri exec --unit web/0 -- ls -l /etc
        grigri exec --all 'uptime | cut -d, -f1'
    """
    check_background(args)
    request = _exec_request(args)
    deadline = time.monotonic() + (request.timeout or math.inf)
    with Client.for_model(args.model) as client:
        if args.dry_run:
            show_plan(args, client, request)
            return
        operation = client.call(request)
        if args.background:
            show_scheduled(args, operation)
            return
        tasks = await_tasks(client, operation.tasks, deadline)
    show_outcome(args, tasks, plain_output)


def _exec_request(args: Arguments) -> Exec:
    named = args.unit or args.application or args.machine
    if args.all and named:
        raise Misuse("cannot specify --all and individual machines, applications or units")
    if not (args.all or named):
        raise Misuse("no target specified", cure="use --all, --machine, --application or --unit")
    return Exec(
        command=args.words[0] if len(args.words) == 1 else shlex.join(args.words),
        units=comma_separated(args.unit),
        applications=comma_separated(args.application),
        machines=comma_separated(args.machine),
        all=args.all,
        timeout=0 if args.background or args.wait == math.inf else args.wait or _DEFAULT_WAIT,
        parallel=args.parallel,
        execution_group=args.execution_group,
    )
