"""A command on many machines, beside Ansible."""

from collections.abc import Iterator
from functools import partial

from benchmarks.ansible_baseline import ansible_on
from benchmarks.deploying import empty_data
from benchmarks.frame import Figure, interleaved, timed

_MACHINES = 20


def exec_on_all() -> Iterator[Figure]:
    with empty_data() as grigri:
        grigri("add-machine", "-n", _MACHINES)
        grigri.wait()
        with ansible_on(grigri, grigri.data.with_name("ansible")) as ansible:
            trials = {
                f"exec --all, {_MACHINES} machines": partial(grigri, "exec", "--all", "hostname"),
                "Ansible's command module, pipelined": partial(ansible, "hostname"),
            }
            for run in trials.values():
                assert len({w for w in run().split() if w.startswith("juju-")}) == _MACHINES
            series = interleaved(3, {label: partial(timed, run) for label, run in trials.items()})
    yield Figure(*series, times_at_most=1 / 30)
