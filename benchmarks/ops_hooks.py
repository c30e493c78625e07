"""The hooks of an ops charm, beside its bare `dispatch`, measured inside a real sandbox."""

import itertools
from collections.abc import Iterator
from pathlib import Path

from benchmarks.deploying import empty_data
from benchmarks.frame import Figure, interleaved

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
for _ in $(seq 0 {_HOOKS_A_ROUND}); do ./dispatch || exit; done
"""


def hooks() -> Iterator[Figure]:
    """Under the agent a hook's write makes the next hook due, so each pays the whole round trip."""
    with empty_data() as grigri:
        grigri("deploy", Path(__file__).with_name("chain_charm"))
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
            f"each of {_ROUNDS * _HOOKS_A_ROUND} ops hooks, through the agent": through_agent,
            "the same dispatch, with tools that return at once": bare,
        }
        subject, baseline = interleaved(_ROUNDS, trials)
    yield Figure(subject, baseline, "ms", times_at_most=1.5)


def _interval(stamps: str) -> float:
    """Milliseconds from one hook's handler to the next one's."""
    first, *rest = map(float, stamps.split())
    assert len(rest) == _HOOKS_A_ROUND
    return 1000 * (rest[-1] - first) / len(rest)
