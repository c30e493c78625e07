"""Commands that add, fix and remove machines."""

import contextlib

from grigri.cli.changes import submit, submit_to_model, submit_with_images, write_plan
from grigri.cli.command import (
    DRY_RUN,
    MODEL,
    NO_PROMPT,
    NO_WAIT,
    Arguments,
    Command,
    count,
    output_flags,
)
from grigri.cli.first_use import model_client
from grigri.cli.flags.machines import BASE, CONSTRAINTS, SERIES, chosen_base
from grigri.cli.flags.ssh_hosts import register_hosts
from grigri.cli.output import show
from grigri.cli.prompts import check_force_flags, confirm_removal
from grigri.cli.render.table import table
from grigri.client import Client
from grigri.domain.errors import Conflict, GrigriError, Misuse
from grigri.domain.flags import Flag, switch
from grigri.domain.names import check_machine
from grigri.wire.applications import ChooseRuntime
from grigri.wire.machines import AddMachines, Audit, Finding, RemoveMachines, RetryProvisioning
from grigri.wire.plans import Plan


@Command(
    "[<placement>]",
    MODEL,
    Flag("n", "How many machines to add", read=count, default=1),
    BASE,
    SERIES,
    CONSTRAINTS,
    Flag("private-key", "With ssh:, the key to log in with"),
    DRY_RUN,
    lacks="disks public-key",
)
def add_machine(args: Arguments) -> None:
    """Add machines or containers to the model.

    Examples:
        grigri add-machine -n 2
        grigri add-machine lxd      (a new machine, with a container)
        grigri add-machine lxd:3    (a container on machine 3)
        grigri add-machine ssh:me@host.example.com
    """
    if args.n == 0:
        raise Misuse("-n must be a positive integer")
    request = AddMachines(args.word(0), args.n, chosen_base(args), " ".join(args.constraints))
    with model_client(args.model, dry_run=args.dry_run) as client:
        register_hosts(client, args.words, args)
        runtimes = []
        with contextlib.suppress(GrigriError):  # The request itself gives any refusal.
            runtimes.append(client.call(ChooseRuntime(base=request.base, to=tuple(args.words))))
        submit_with_images(args, client, request, runtimes)


@Command(
    "<machine>...",
    MODEL,
    NO_PROMPT,
    switch("force", "Take its units and containers with it; their hooks get a minute"),
    NO_WAIT,
    switch("keep-instance", "Leave its instance in the cloud, until the controller is destroyed"),
    DRY_RUN,
)
def remove_machine(args: Arguments) -> None:
    """Remove machines or containers, and release their instances."""
    check_force_flags(args)
    machines = tuple(map(check_machine, args.words))
    with Client.for_model(args.model) as client:
        request = RemoveMachines(machines, args.force, args.no_wait, args.keep_instance)
        confirm_removal(args, client, request, "machine", machines)
        submit(args, client, request)


@Command("[<machine>...]", MODEL, switch("all", "Every machine that failed to start"), DRY_RUN)
def retry_provisioning(args: Arguments) -> None:
    """Launch machines that are in error again, once the cause has been fixed."""
    if args.all == bool(args.words):
        raise Misuse("specify either --all or machines")
    submit_to_model(args, RetryProvisioning(tuple(args.words), args.all))


@Command(
    "",
    MODEL,
    *output_flags("tabular", "json", "yaml"),
    switch("fix", "Release stray instances, and put machines that lost theirs in error"),
    DRY_RUN,
)
def audit(args: Arguments) -> None:
    """Compare the cloud's instances and volumes with the model's machines and storage.

    It fails if anything is left that does not agree. Instances that are not marked as this
    controller's are never listed or touched, and --fix touches no volume.
    """
    with Client.for_model(args.model) as client:
        report = client.call(Audit(args.fix and not args.dry_run))
    findings = report.findings
    if args.fix and args.dry_run:
        write_plan(args, Plan(tuple(each.fix for each in findings if each.fix)))
        _require_listings(findings)
        return
    rows = [(f.kind, f.instance, f.machine, "released" if f.fixed else f.detail) for f in findings]
    agreed = f"Machines: {report.machines}. Instances: {report.instances}. They agree.\n"
    show(
        args,
        vars(report) | {"findings": [vars(finding) for finding in findings]},
        lambda: table(("Problem", "Instance", "Machine", "Detail"), rows) if rows else agreed,
    )
    _require_listings(findings)
    if left := [finding for finding in findings if not finding.fixed]:
        cure = None
        if not args.fix and not all(finding.is_of_volume for finding in left):
            cure = "'grigri audit --fix' destroys stray instances, with their data"
        raise Conflict(f"the cloud and the model disagree in {len(left)} place(s)", cure=cure)


def _require_listings(findings: list[Finding]) -> None:
    if causes := [finding.detail for finding in findings if finding.kind == "unlisted"]:
        raise GrigriError("; ".join(causes))
