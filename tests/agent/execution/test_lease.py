from types import SimpleNamespace

import pytest

from grigri.agent.execution import context


@pytest.mark.parametrize(("steady", "wall"), [(45, 45), (0, 45), (45, -600)])
def test_a_lease_runs_out_by_whichever_clock_has_run_further(monkeypatch, steady, wall):
    """A suspended host, a paused virtual machine, and a clock that was set back."""
    now = SimpleNamespace(steady=100, wall=1000)
    monkeypatch.setattr(context, "steady_time", lambda: now.steady)
    monkeypatch.setattr(context, "time", SimpleNamespace(time=lambda: now.wall))
    lease = context.Lease()
    lease.renew(lambda: 60)
    now.steady += steady
    now.wall += wall
    assert lease.left == 15
