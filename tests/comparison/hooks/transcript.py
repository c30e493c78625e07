"""What a system did in the scenario, less all that differs from one run to the next.

A transcript maps each step to its lanes, and a lane is a list of hooks in an order that Juju
guarantees. A unit has one lane for each remote unit or application of a relation, and one for its
other hooks. A hook is a mapping: its name, its environment, and the answer to each command.
"""

import itertools
import json
import re
from collections import Counter, defaultdict
from pathlib import Path

import yaml

OF_JUJU = Path(__file__).with_name("juju.yaml")
CLIENT = "client"  # the lane for the step's command, if it failed or printed JSON
ABSENT = None

_SHELL_VARIABLES = {"_", "OLDPWD", "PWD", "SHLVL"}
_SERIAL_VARIABLES = {"JUJU_ACTION_TAG", "JUJU_ACTION_UUID", "JUJU_CONTEXT_ID"}
_NAMING_VARIABLES = {"JUJU_DISPATCH_PATH", "JUJU_HOOK_NAME"}
_MEMBER_HOOKS = ("-relation-joined", "-relation-changed", "-relation-departed")
# Juju takes a unit's relations and its storage in no fixed order.
_UNORDERED = ("-relation-created", "-relation-broken", "-storage-attached", "-storage-detaching")
_VARYING = {
    r"\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b": "UUID",
    r"\b[0-9a-v]{19}[0g]\b": "SECRET",
    r"\b\d{4}-\d\d-\d\d([ T])\d\d:\d\d:\d\d(\.\d+)?": r"YYYY-MM-DD\1hh:mm:ss",
    r"\b([0-9a-f]{2}:){5}[0-9a-f]{2}\b": "MAC",
    r"\b10\.\d+\.\d+\.0/22": "SUBNET",
}


def transcribe(outcomes, system):
    hosts = {f"MACHINE-{number}": host for number, host in enumerate(system.hosts)}
    hosts["CONTROLLER"] = system.controller_host
    patterns = {rf"\b{re.escape(host.address)}\b": name for name, host in hosts.items()}

    def general(text):
        for pattern, name in (patterns | _VARYING).items():
            text = re.sub(pattern, name, text)
        return text

    return {
        outcome.step.name: {
            lane: [{key: general(value) for key, value in hook.items()} for hook in hooks]
            for lane, hooks in _lanes(outcome).items()
        }
        for outcome in outcomes
    }


def _lanes(outcome):
    lanes = defaultdict(list)
    for run in outcome.hooks:
        if not outcome.step.is_racy(run.name):
            hook = {k: v for k, v in _hook(run).items() if not outcome.step.is_racy(k)}
            lanes[_lane_of(run)].append(hook)
    ordered = {lane: _in_fixed_order(lanes[lane]) for lane in sorted(lanes)}
    result = _result(outcome.command)
    return ({CLIENT: [{"hook": "command", **result}]} if result else {}) | ordered


def _lane_of(run):
    if not run.name.endswith(_MEMBER_HOOKS):
        return run.unit
    variables = run.environment
    remote = variables.get("JUJU_REMOTE_UNIT") or variables["JUJU_REMOTE_APP"]
    return f"{run.unit} with {remote} in {variables['JUJU_RELATION']}"


def _hook(run):
    variables = run.environment | dict.fromkeys(run.environment.keys() & _SERIAL_VARIABLES, "ID")
    for key in _NAMING_VARIABLES & variables.keys():
        variables[key] = variables[key].replace(run.name, "HOOK")
    hook = {f"${key}": variables[key] for key in sorted(variables.keys() - _SHELL_VARIABLES)}
    asked = Counter()
    for command, answer in run.answers:
        asked[command] += 1
        key = command if asked[command] == 1 else f"{command} #{asked[command]}"
        failure = f"exit {answer.status}: " if answer.status else ""
        hook[key] = failure + _without_last_newline(answer.output + answer.errors)
    own_folder = f"unit-{run.unit.replace('/', '-')}"
    return {"hook": run.name} | {k: v.replace(own_folder, "UNIT") for k, v in hook.items()}


def _without_last_newline(text):
    if text.strip() and text.endswith("\n"):
        return text.removesuffix("\n")
    return f"{text} (no newline)" if text.strip() else text


def _result(done):
    result = {"exit": str(done.returncode)} if done.returncode else {}
    if "json" in done.args and done.stdout:
        result["printed"] = json.dumps(json.loads(done.stdout), sort_keys=True)
    return result


def _in_fixed_order(hooks):
    """Juju may report one change twice or two changes at once, so a repeat counts for nothing."""
    ordered = []
    for kind, run in itertools.groupby(hooks, _unordered_kind):
        ordered += sorted(run, key=lambda hook: hook["hook"] if kind else "")
    return [
        hook
        for hook, following in itertools.pairwise([*ordered, {}])
        if not (hook["hook"].endswith("-changed") and hook["hook"] == following.get("hook"))
    ]


def _unordered_kind(hook):
    return next(filter(hook["hook"].endswith, _UNORDERED), None)


class _Dumper(yaml.SafeDumper):
    def represent_str(self, text):
        style = "|" if "\n" in text else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_str)


_HEADING = """\
# What Juju {version} did in scenario.yaml, as written by live/test_hooks.py.
# Under each step are lanes of hooks (see transcript.py). A hook shows only what has changed since
# the last of its kind above it: `exec`, a relation's hook, or any other. null means absent.
"""


def dump(transcript, version):
    last = {}

    def shortened(hook):
        before, last[_kind(hook)] = last.get(_kind(hook), {}), _lasting(hook)
        gone = dict.fromkeys(sorted(before.keys() - hook.keys()), ABSENT)
        return {key: value for key, value in (hook | gone).items() if before.get(key) != value}

    text = yaml.dump(_mapped(shortened, transcript), Dumper=_Dumper, sort_keys=False, width=1000)
    return _HEADING.format(version=version) + text


def load(text):
    """The reverse of `dump`."""
    last = {}

    def whole(changes):
        hook = {k: v for k, v in (last.get(_kind(changes), {}) | changes).items() if v != ABSENT}
        last[_kind(hook)] = _lasting(hook)
        return hook

    return _mapped(whole, yaml.safe_load(text))


def _kind(hook):
    name = hook["hook"]
    return name if name in ("command", "exec") else "relation" if "-relation-" in name else "other"


def _lasting(hook):
    """Each `exec` asks other things, so only its environment is worth carrying over."""
    is_hook = _kind(hook) in ("relation", "other")
    return {k: v for k, v in hook.items() if k != "hook" and (is_hook or k.startswith("$"))}


def _mapped(function, transcript):
    return {
        step: {lane: list(map(function, hooks)) for lane, hooks in lanes.items()}
        for step, lanes in transcript.items()
    }
