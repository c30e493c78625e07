import pytest

from grigri.agent.execution.databags import BagCache
from grigri.wire.hooks import Bag
from tests.agent.views import relation, unit

MEMBERS = [f"pg/{number}" for number in range(1000)]


def requests_to_read(names, bags_in_a_reply):
    """The controller leaves out what is read ahead once its reply is full."""
    cache, requests = BagCache(), []
    view = unit(relation(0, entered=True, members=dict.fromkeys(MEMBERS, 1)))

    def call(request):
        requests.append(request)
        owners = (*request.owners, *request.ahead)[:bags_in_a_reply]
        return {owner: Bag(1, {"name": owner}) for owner in owners}

    for name in names:
        assert cache.read(view, 0, name, call) == {"name": name}
    return requests


@pytest.mark.parametrize("order", [list, sorted, reversed])
@pytest.mark.parametrize("bags_in_a_reply", [10, 30, 101])
def test_a_hook_that_reads_every_member_gets_full_replies(order, bags_in_a_reply):
    requests = requests_to_read(order(MEMBERS), bags_in_a_reply)
    assert len(requests) <= len(MEMBERS) / bags_in_a_reply + bags_in_a_reply


def test_a_hook_that_reads_one_member_gets_no_other():
    (request,) = requests_to_read(["pg/7"], 101)
    assert request.ahead == ()
