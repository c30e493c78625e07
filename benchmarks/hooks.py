"""What the agent adds to a charm's own work, measured inside real sandboxes."""

import json
import shlex
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.deploying import empty_data
from benchmarks.frame import Figure, Series, interleaved
from benchmarks.process_metrics import processor_seconds, resident_bytes
from grigri.client.api import Client
from grigri.client.config.files import ClientFiles
from grigri.wire.applications import SetConfig
from grigri.wire.requests import MAX_WAIT
from tests.support.charm_files import METADATA
from tests.support.cli import Grigri
from tests.support.sandboxes import processes
from tests.support.shell_charms import write_shell_charm
from tests.support.waiting import eventually

_PEERS, _PEER_MACHINES = 30, 5
_IDLE_UNITS = 5
_OPTION = "options: {word: {type: string, default: first}}"

# Runs in a unit's context. The commands in its arguments take turns.
_TIME_COMMANDS = """
import json, os, shutil, sys, time
quiet, environment = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)], dict(os.environb)
def milliseconds(name, *words):
    path, start = shutil.which(name), time.perf_counter()
    pid = os.posix_spawn(path, [name, *words], environment, file_actions=quiet)
    assert os.waitpid(pid, 0)[1] == 0
    return 1000 * (time.perf_counter() - start)
print(json.dumps([
    [milliseconds(*command.format(turn).split()) for command in sys.argv[1:]]
    for turn in range(200)
]))
"""

# Each unit publishes its data as late as charms do: when it first meets a peer.
_PEER_HOOKS = """
echo $hook >> /tmp/hooks
case $hook in
    ring-relation-joined) relation-set name=$JUJU_UNIT_NAME ;;
    ring-relation-changed) relation-get name ;;
    start) status-set active ;;
esac
"""


def hook_tool() -> Iterator[Figure]:
    """`status-set` runs apart, as the controller's work would slow the command after it."""
    with _shell_charm("status-set active", {"config.yaml": _OPTION}) as grigri:

        def timed(*commands: str) -> Iterator[tuple[float, ...]]:
            timing = shlex.join(["python3", "-c", _TIME_COMMANDS, *commands])
            return zip(*json.loads(grigri.shell("demo/0", timing)), strict=True)

        local, true = timed("config-get word", "/bin/true")
        [committed] = timed("status-set active turn-{}")
    baseline = Series("/bin/true", true)
    answered = Series("config-get, which the agent answers", local)
    yield Figure(answered, baseline, "ms", times_at_most=3)
    yield Figure(Series("status-set, which the controller commits", committed), baseline, "ms")


def config_to_hook() -> Iterator[Figure]:
    """From before the request is sent, so the commit itself counts too."""
    script = "date +%s.%N >> /tmp/stamps; status-set active"
    with (
        _shell_charm(script, {"config.yaml": _OPTION}) as grigri,
        Client.for_model(files=ClientFiles(str(grigri.data))) as client,
    ):
        [stamps] = _cloud(grigri).glob("machines/*/disk/tmp/stamps")

        def delay() -> float:
            before = stamps.read_text()
            sent = time.time()
            client.call(SetConfig("demo", {"word": str(sent)}))
            started = float(eventually(lambda: stamps.read_text().removeprefix(before)))
            grigri.wait()
            return 1000 * (started - sent)

        [delays] = interleaved(20, {"config sent, until its hook starts": delay})
    yield Figure(delays, unit="ms", at_most=50)


def least_hooks(units: int) -> int:
    """What Juju promises the units of a new application with one peer relation.

    Each gets install, relation-created, one leadership hook, config-changed and start. Then for
    each other unit it gets relation-joined, and the relation-changed that must follow. No more
    is owed if every unit's data is there by the time that the others first look at it.
    """
    return units * (5 + 2 * (units - 1))


def peers() -> Iterator[Figure]:
    metadata = f"{METADATA}peers: {{ring: {{interface: ring}}}}\n"
    with _shell_charm(_PEER_HOOKS, {"metadata.yaml": metadata}, _PEERS, _PEER_MACHINES) as grigri:
        logs = _cloud(grigri).glob("machines/*/disk/tmp/hooks")
        ran = [hook for log in logs for hook in log.read_text().split()]
    assert ran.count("ring-relation-joined") == _PEERS * (_PEERS - 1)
    subject = Series(f"{_PEERS} peers on {_PEER_MACHINES} machines, until all are idle", [len(ran)])
    least = Series("the least that Juju's rules allow", [least_hooks(_PEERS)])
    yield Figure(subject, least, "hooks", times_at_most=1.5)


def idle_agent() -> Iterator[Figure]:
    with _shell_charm("status-set active", units=_IDLE_UNITS) as grigri:
        service = [Path(f"/proc/{pid}") for pid in processes(_cloud(grigri))]
        service = [each for each in service if "/jujud-" in (each / "cgroup").read_text()]
        assert service
        start, before = time.monotonic(), _seconds_run(service)
        time.sleep(MAX_WAIT + 1)
        share = (_seconds_run(service) - before) / (time.monotonic() - start)
        resident = sum(map(resident_bytes, service))
    label = f"idle agent with {_IDLE_UNITS} units"
    yield Figure(Series(f"{label}, resident", [resident / 1e6]), unit="MB", at_most=30)
    yield Figure(Series(f"{label}, of one core", [100 * share]), unit="%", at_most=0.1)


@contextmanager
def _shell_charm(
    script: str, files: dict[str, str] | None = None, units: int = 1, machines: int = 1
) -> Iterator[Grigri]:
    """A new controller, on which the charm has been deployed and has settled."""
    with empty_data() as grigri:
        grigri("bootstrap", "local", "local")
        grigri("add-model", "bench")
        grigri("add-machine", "-n", machines)
        grigri.wait()
        charm = write_shell_charm(grigri.data.with_name("charm"), script, files)
        places = ",".join(str(unit % machines) for unit in range(units))
        grigri("deploy", charm, "-n", units, "--to", places)
        grigri.wait()
        yield grigri


def _cloud(grigri: Grigri) -> Path:
    return grigri.data / "controllers/local/cloud"


def _seconds_run(service: list[Path]) -> float:
    return sum(sum(processor_seconds(each).values()) for each in service)
