"""The hooks of an ops charm, beside its bare `dispatch`, measured inside a real sandbox."""

import itertools
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.deploying import empty_data
from benchmarks.frame import Figure, interleaved


class Library(NamedTuple):
    requirement: str
    use: str


# The first two load next to nothing until a name is taken from them.
_LIBRARIES = (
    Library("pydantic>=2,<3", "from pydantic import BaseModel"),
    Library("cryptography", "from cryptography import x509"),
    Library("boto3", "import boto3"),
)
_ROUNDS, _HOOKS_A_ROUND = 10, 20
_TAKE_STAMPS = "cat /tmp/stamps; rm /tmp/stamps"

# The answers lead the chain charm down the path that it takes under the agent.
_INSTANT_TOOLS = r"""
mkdir /tmp/instant; cd /tmp/instant
answer() { printf '#!/bin/sh\necho %q\n' "$2" > "$1"; chmod +x "$1"; }
answer config-get '{"until": 1}'
answer is-leader true
answer relation-get '{"count": "0"}'
answer relation-ids "$(relation-ids ring --format=json)"
answer relation-list '[]'
for tool in juju-log relation-set status-set; do ln -s /bin/true $tool; done
"""
_BARE_DISPATCHES = f"""
export JUJU_RELATION=ring JUJU_RELATION_ID=$(relation-ids ring) JUJU_REMOTE_APP=chain
export JUJU_HOOK_NAME=ring-relation-changed JUJU_DISPATCH_PATH=hooks/ring-relation-changed
export PATH=/tmp/instant:${{PATH#*:}}
for _ in $(seq 0 {_HOOKS_A_ROUND}); do
    ./dispatch 2> /tmp/errors || {{ cat /tmp/errors; exit 1; }}
done
"""


def hooks() -> Iterator[Figure]:
    yield _chain("ops hooks", times_at_most=1.5)


def preloaded() -> Iterator[Figure]:
    yield _chain("preloaded ops hooks", times_at_most=0.35, preload=True)


def preloaded_with_libraries() -> Iterator[Figure]:
    label = "hooks, with pydantic, cryptography, boto3"
    yield _chain(label, times_at_most=0.2, preload=True, libraries=_LIBRARIES)


def _chain(
    label: str, times_at_most: float, *, preload: bool = False, libraries: Sequence[Library] = ()
) -> Figure:
    """Under the agent a hook's write makes the next hook due, so each pays the whole round trip."""
    with empty_data() as grigri:
        grigri("deploy", _write_charm(grigri.data.with_name("charm"), libraries))
        grigri("model-config", f"preload-hooks={preload}")
        grigri.wait()
        grigri.shell("chain/0", f"{_INSTANT_TOOLS}\n{_TAKE_STAMPS}")
        ends = itertools.count(_HOOKS_A_ROUND, _HOOKS_A_ROUND)

        def through_agent() -> float:
            grigri("config", "chain", f"until={next(ends)}")
            grigri.wait()
            return _interval(grigri.shell("chain/0", _TAKE_STAMPS))

        def bare() -> float:
            return _interval(grigri.shell("chain/0", _BARE_DISPATCHES + _TAKE_STAMPS))

        trials = {
            f"each of {_ROUNDS * _HOOKS_A_ROUND} {label}": through_agent,
            "the same dispatch, with tools that return at once": bare,
        }
        subject, baseline = interleaved(_ROUNDS, trials)
    return Figure(subject, baseline, "ms", times_at_most=times_at_most)


def _write_charm(folder: Path, libraries: Sequence[Library]) -> Path:
    shutil.copytree(Path(__file__).with_name("chain_charm"), folder)
    script, requirements = folder / "src/charm.py", folder / "requirements.txt"
    for library in libraries:
        script.write_text(script.read_text().replace("import ops", f"{library.use}\nimport ops"))
        requirements.write_text(f"{requirements.read_text()}{library.requirement}\n")
    return folder


def _interval(stamps: str) -> float:
    """Milliseconds from one hook's handler to the next one's."""
    first, *rest = map(float, stamps.split())
    assert len(rest) == _HOOKS_A_ROUND
    return 1000 * (rest[-1] - first) / len(rest)
