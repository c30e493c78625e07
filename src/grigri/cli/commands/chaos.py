"""chaos: disturb a model in ways that Juju allows, and report what it does not recover from."""

import secrets
from typing import get_args

from grigri.cli.chaos.check import Check
from grigri.cli.chaos.report import report_document, report_text
from grigri.cli.chaos.session import Session
from grigri.cli.chaos.steps import STEP_KINDS
from grigri.cli.chaos.trial import Trial, plan
from grigri.cli.command import (
    COLOR,
    MODEL,
    NO_COLOR,
    Arguments,
    Command,
    comma_separated,
    count,
    duration,
    output_flags,
)
from grigri.cli.output import show, wants_color
from grigri.cli.signals import undoing_on_termination
from grigri.client import Client
from grigri.domain.errors import Misuse, quoted
from grigri.domain.faults import FaultKind
from grigri.domain.flags import Flag
from grigri.domain.names import check_application

MAX_ROUNDS = 10_000

_FOUND = 3  # An error exits with 1, and misuse with 2.
_SEEDS = 1_000_000


@Command(
    "[<application>...]",
    MODEL,
    Flag("seed", "The same seed takes the same steps (default: a random one)", read=count),
    Flag("rounds", "How many steps to take (default: each kind once, everywhere)", read=count),
    Flag("check", "A shell command that must pass after each step; it runs on this computer"),
    Flag("skip", "Kinds of step or fault to leave out, separated by commas", repeats=True),
    Flag(
        "grace",
        "How long a settled model has to recover (default 10s)",
        read=duration,
        default=10.0,
    ),
    Flag("timeout", "How long it may take to settle (default 10m)", read=duration, default=600.0),
    *output_flags("text", "json", "yaml"),
    COLOR,
    NO_COLOR,
)
def chaos(args: Arguments) -> None:
    """Disturb a local model in ways that Juju allows, to find what its charms do not survive.

    It takes a snapshot, and then steps: hooks run twice, killed or in another order, late relation
    data, new leaders, reboots, refreshes, scaling, and relations made again. After each, no hook
    may have failed, the statuses must be as they were, and --check must pass.

    If not, it prints the fewest steps that fail again, as commands, and exits with 3. In the end
    it restores the snapshot, so whatever was written to the model meanwhile is lost.

    Examples:
        grigri chaos
        grigri chaos web --seed 7 --rounds 100
        grigri chaos --check 'grigri run proxy/leader fetch' --skip refresh,kill-hook
    """
    names, skipped = list(map(check_application, args.words)), _skipped(args)
    if args.rounds is not None and not 1 <= args.rounds <= MAX_ROUNDS:
        raise Misuse(f"--rounds must be from 1 to {MAX_ROUNDS}")
    if args.check is not None and not args.check.strip():
        raise Misuse("--check is empty", cure="give a command, or leave it out")
    seed, color = secrets.randbelow(_SEEDS) if args.seed is None else args.seed, wants_color(args)
    with Client.for_model(args.model) as client, undoing_on_termination():
        model = f"{client.controller}:{client.model}"
        check = Check(args.check, model, args.timeout) if args.check else None
        session = Session(client, check, args.timeout, args.grace)
        steps = plan(session, names, seed, args.rounds, skipped)
        with Trial(session, args.timeout).run(seed, steps) as report:
            document = report_document(report, args.model, args.check)
            show(args, document, lambda: report_text(report, args.model, args.check, color))
    if report.failure:
        raise SystemExit(_FOUND)


def _skipped(args: Arguments) -> tuple[str, ...]:
    skipped, kinds = comma_separated(args.skip), (*STEP_KINDS, *get_args(FaultKind))
    for each in skipped:
        if each not in kinds:
            raise Misuse(f"cannot skip {quoted(each)}", cure=f"use {', '.join(kinds)}")
    return skipped
