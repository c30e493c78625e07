"""destroy-model, destroy-controller and kill-controller. Each returns when its work is done."""

import os
from collections.abc import Sequence

from grigri.cli.changes import show_plan, write_plan
from grigri.cli.command import (
    DESTROY_STORAGE,
    DRY_RUN,
    FORCE_REMOVAL,
    NO_PROMPT,
    NO_WAIT,
    RELEASE_STORAGE,
    Arguments,
    Command,
    duration,
)
from grigri.cli.prompts import check_force_flags, confirm_name
from grigri.cli.render.text import plural
from grigri.cli.terminal import terminal
from grigri.client import Client, ClientFiles, hosted
from grigri.client.config.files import MACHINE_KEY, SSH_HOST_KEY
from grigri.client.models import ModelSummary, await_removal, find_models
from grigri.domain.errors import Misuse, Unavailable, Unsupported, quoted
from grigri.domain.flags import Flag, switch
from grigri.wire.model_snapshots import ListSnapshots
from grigri.wire.models import DestroyController, DestroyModel, ModelInfo, ShowModel
from grigri.wire.plans import Plan

_TIMEOUT = "With --force, the longest wait for a model's hooks, and then for its machines"


@Command(
    "<model>",
    NO_PROMPT,
    FORCE_REMOVAL,
    NO_WAIT,
    DESTROY_STORAGE,
    RELEASE_STORAGE,
    Flag("timeout t", _TIMEOUT, read=duration),
    DRY_RUN,
)
def destroy_model(args: Arguments) -> None:
    """Destroy a model, with its applications and machines.

    It fails at once, with the cause, when a unit's error stands in the way.

    Examples:
        grigri destroy-model test --no-prompt
        grigri destroy-model dev:test --force
    """
    _check_flags(args, "timeout", args.timeout)
    if not args.words[0].rpartition(":")[2]:
        raise Misuse("no model specified", cure="run 'grigri models' to list them")
    request = DestroyModel(*_terms(args))
    with Client.for_model(args.words[0]) as client:
        if args.dry_run:
            show_plan(args, client, request)
            return
        model = client.call(ShowModel())
        confirm_name(args, "model", model.name, _contents([model]))
        terminal.report(client.call(request))
        terminal.note("Destroying model")
        await_removal(client, model, request, args.timeout)
    terminal.note("Model destroyed.")


@Command(
    "<controller name>",
    NO_PROMPT,
    switch("destroy-all-models", "Destroy the controller's models too"),
    FORCE_REMOVAL,
    NO_WAIT,
    DESTROY_STORAGE,
    RELEASE_STORAGE,
    Flag("model-timeout", _TIMEOUT, read=duration),
    DRY_RUN,
)
def destroy_controller(args: Arguments) -> None:
    """Destroy a controller, after its units have run their last hooks.

    One that stop-controller stopped is started for that.

    Examples:
        grigri destroy-controller local --destroy-all-models --no-prompt
    """
    _check_flags(args, "model-timeout", args.model_timeout)
    files, name = ClientFiles(), args.words[0]
    _check_own(files, name)
    request = DestroyController(args.destroy_all_models, *_terms(args))
    with Client(files, name) as client:
        if args.dry_run:
            plan = client.plan(request)
            ending = (*plan.consequences, f"destroy controller {name}")
            write_plan(args, Plan(plan.changes, ending, plan.warnings))
            return
        if files.is_hosted(name) and hosted.is_stopped(files.hosted_folder(name)):
            confirm_name(args, "controller", name, "all its resources, with their machines' data")
            _start_and_submit(client, request)
        else:
            contents = _contents(find_models(client)) + _snapshots(client)
            confirm_name(args, "controller", name, contents)
            terminal.report(client.call(request))
        terminal.note("Destroying controller")
        for model in find_models(client):
            await_removal(client, model, request, args.model_timeout)
    _destroy(files, name, force=args.force)


@Command(
    "<controller name>",
    NO_PROMPT,
    Flag("timeout t", "The longest wait before direct destruction; there is none", read=duration),
)
def kill_controller(args: Arguments) -> None:
    """Stop a controller and release all its machines at once, with no hooks.

    It destroys all storage too, volumes included. To keep those, use destroy-controller with
    --release-storage.

    It works even when the controller does not, and after a bootstrap that was cut short.
    """
    files, name = ClientFiles(), args.words[0]
    _check_own(files, name)
    confirm_name(args, "controller", name, "all its models, machines and storage")
    _destroy(files, name, force=True)


def _start_and_submit(client: Client, request: DestroyController) -> None:
    from grigri.installer import stopping

    folder = client.files.hosted_folder(client.controller)
    with stopping.stopping_again_on_failure(folder, terminal.progress):
        terminal.progress("Starting the controller, so that its units can run their last hooks")
        for failure in stopping.start(folder):
            terminal.warn(failure)
        terminal.report(client.call(request))


def _check_flags(args: Arguments, timeout_flag: str, timeout: float | None) -> None:
    check_force_flags(args)
    if args.destroy_storage and args.release_storage:
        raise Misuse("--destroy-storage and --release-storage cannot both be specified")
    if timeout is not None and not args.force:
        raise Misuse(f"--{timeout_flag} can only be used with --force")


def _check_own(files: ClientFiles, name: str) -> None:
    if files.is_hosted(name) or files.is_launched(name):
        return
    details = files.controller(name)
    if SSH_HOST_KEY not in details and details.get(MACHINE_KEY) != "":
        raise Unsupported(
            f"controller {quoted(name)} does not run on this host, and was not installed from it",
            cure=f"destroy it where it runs, or delete it from {files.folder}/controllers.yaml",
        )


def _contents(models: Sequence[ModelInfo | ModelSummary]) -> str:
    machines = sum(model.machine_count for model in models)
    units = sum(model.unit_count for model in models)
    counts = f"{plural(machines, 'machine')} and {plural(units, 'unit')}"
    return f"all its resources: {counts}" + ", with all data on their own disks" * bool(machines)


def _snapshots(client: Client) -> str:
    try:
        count = len(client.call(ListSnapshots()))
    except Unsupported:  # The controller is of another release.
        return ""
    return f", and {plural(count, 'snapshot')}" * bool(count)


def _destroy(files: ClientFiles, name: str, *, force: bool) -> None:
    from grigri.installer.destroying import destroy

    terminal.progress("Releasing machines")
    left = destroy(files, name, force=force)
    if os.path.isdir(backups := files.backups_folder(name)):
        terminal.note(f"Its automatic backups are kept in {backups}")
    if left:
        raise Unavailable(
            f"controller {quoted(name)} is gone, but grigri cannot clear {'; '.join(left)}",
            cure="remove by hand whatever is left there",
        )
    terminal.note(f'Controller "{name}" destroyed.')


def _terms(args: Arguments) -> tuple[bool, bool, bool, bool]:
    return args.force, args.destroy_storage, args.release_storage, args.no_wait
