import signal
from unittest.mock import Mock

import pytest

from grigri.cli.chaos import checkpoint
from grigri.domain.errors import Conflict
from grigri.wire.model_snapshots import AWAIT_SETTLED


@pytest.mark.parametrize(
    ("interrupted", "finished"), [("await_job", ["await_job", "remove"]), ("wait", ["remove"])]
)
def test_ctrl_c_waits_for_the_model_to_be_back_but_not_for_it_to_settle(
    monkeypatch, interrupted, finished
):
    done = []

    def interrupt(*_args, **_options):
        signal.raise_signal(signal.SIGINT)
        done.append(interrupted)

    monkeypatch.setattr(checkpoint, "await_job", Mock())
    monkeypatch.setattr(checkpoint, "list_snapshots", Mock(return_value=[]))
    monkeypatch.setattr(checkpoint, "remove_snapshot", lambda *_, **__: done.append("remove"))
    client = Mock(call=Mock(return_value=Mock(warnings=())))
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt), checkpoint.Checkpoint(client, 1).kept():
            owner = checkpoint.waiting if interrupted == "wait" else checkpoint
            monkeypatch.setattr(owner, interrupted, interrupt)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert done == finished


def test_a_model_that_stirs_before_its_snapshot_is_waited_for_but_not_for_ever(monkeypatch):
    monkeypatch.setattr(checkpoint.waiting, "wait", wait := Mock())
    unsettled = Conflict("the model has not settled", cure=AWAIT_SETTLED)
    checkpoint.check_can_be_taken(Mock(plan=Mock(side_effect=[unsettled, None])), 1)
    assert wait.call_count == 1
    with pytest.raises(Conflict, match="not settled"):
        checkpoint.check_can_be_taken(Mock(plan=Mock(side_effect=unsettled)), 1)
