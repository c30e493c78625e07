"""fire: run one hook of a unit."""

import math
import time

from grigri.cli.changes import show_plan
from grigri.cli.command import DRY_RUN, MODEL, UTC, Arguments, Command, count, output_flags
from grigri.cli.following.task_runs import await_tasks, check_in_time, wait_time
from grigri.cli.output import show, show_streams
from grigri.cli.render.task_results import printed_streams, task_document
from grigri.client import Client
from grigri.domain.errors import GrigriError
from grigri.domain.flags import Flag
from grigri.wire.tasks import FireHook


def _relation_id(text: str) -> int:
    """Also as hook tools print it, like db:3."""
    return count(text.rpartition(":")[2])


@Command(
    "<unit> <hook>",
    MODEL,
    Flag("relation r", "The id of a relation hook's relation", read=_relation_id),
    Flag(
        "remote-unit",
        "Its remote unit; or an application, for a change of its data",
        default="",
        completes="application or unit",
    ),
    Flag("storage", "The id of a storage hook's storage, like data/0", default=""),
    Flag("secret", "The URI or the label of a secret hook's secret", default=""),
    Flag("revision", "The revision for secret-expired or secret-remove", read=count),
    Flag("wait", "How long it may take (default 5m); 0 is no limit", read=wait_time, default=300.0),
    *output_flags("plain", "json", "yaml"),
    UTC,
    DRY_RUN,
)
def fire(args: Arguments) -> None:
    """Run one hook of a unit now, print its output, and exit with its code.

    The hook has its real context, and its writes are committed if it succeeds. If it fails, the
    unit does not go into error. A flag is needed only where there is more than one choice.

    Examples:
        grigri fire web/0 config-changed
        grigri fire web/0 db-relation-changed --relation 3 --remote-unit db/1
        grigri fire db/leader secret-rotate --secret password
    """
    unit, hook = args.words
    timeout = 0 if args.wait == math.inf else args.wait
    subject = args.relation, args.remote_unit, args.storage, args.secret, args.revision
    request = FireHook(unit, hook, *subject, timeout)
    deadline = time.monotonic() + args.wait
    with Client.for_model(args.model) as client:
        if args.dry_run:
            show_plan(args, client, request)
            return
        [task] = await_tasks(client, client.call(request).tasks, deadline)
    check_in_time([task])
    if args.format == "plain":
        show_streams(args, *printed_streams(task))
    else:
        show(args, {task.receiver: task_document(task, args.utc)})
    if task.status != "completed":
        error = GrigriError(f'hook "{hook}" failed on {task.receiver}: {task.message}')
        error.exit_code = task.results.get("return-code") or error.exit_code
        raise error
