"""The controller's settings as one transaction sees them.

They are read from the store at each use and never cached, so a change holds on every node at once.
"""

from typing import Any

from grigri.domain.controller_config import DEFAULTS, agent_limits
from grigri.domain.limits import AgentLimits
from grigri.store.records.running import ControllerSetting
from grigri.store.transaction import Transaction


def controller_config(store: Transaction) -> dict[str, Any]:
    return DEFAULTS | {each.name: each.value for each in store.find(ControllerSetting)}


def limits_for_agents(store: Transaction) -> AgentLimits:
    return agent_limits(controller_config(store))
