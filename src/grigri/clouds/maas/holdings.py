"""Which nodes are this controller's, and for which launch.

The proof is a node's `agent_name`, which MAAS sets in the transaction that allocates the node and
wipes on release. It can be searched for but never read. So a listing learns each token from the
node's annotations or, if the launch stopped short of those, from the allocation's comment in the
event log, and then asks MAAS whether that name is still the node's.
"""

import re
from functools import cached_property

from grigri.clouds import tags
from grigri.clouds.maas.api import Api
from grigri.clouds.maas.documents import Events, Node, Status, User

RETURNING = (Status.RELEASING, Status.DISK_ERASING)
# A node that MAAS fails to power off or to erase is for its operator to mend.
_GIVEN_BACK = (*RETURNING, Status.FAILED_RELEASING, Status.FAILED_DISK_ERASING)
_NEWLY_TAKEN = (Status.ALLOCATED, Status.DEPLOYING)
_RECENT_EVENTS = "200"


class Holdings:
    def __init__(self, api: Api, controller_uuid: str) -> None:
        self._api = api
        self._controller = controller_uuid

    def mark(self, token: str) -> dict[str, str]:
        """The fields that a request must carry if it may allocate a node."""
        return {"agent_name": self._name(token), "comment": self._name(token)}

    def of_launch(self, token: str, **filters: str) -> list[Node]:
        return self._held(agent_name=self._name(token), **filters)

    def listing(self, **filters: str) -> list[tuple[Node, str]]:
        """Each node with its token."""
        nodes = self._held(owner=self._user, **filters)
        return [(node, token) for node in nodes if (token := self._token(node))]

    @cached_property
    def _user(self) -> str:
        return self._api.get("users/", User, op="whoami").username

    def _name(self, token: str) -> str:
        return f"grigri:{self._controller}:{token}"

    def _held(self, **filters: str) -> list[Node]:
        nodes = self._api.get("machines/", list[Node], **filters)
        return [node for node in nodes if node.status not in _GIVEN_BACK]

    def _token(self, node: Node) -> str | None:
        notes = node.workload_annotations
        if notes.get(tags.CONTROLLER) == self._controller:
            return notes.get(tags.TOKEN)
        if notes or node.status not in _NEWLY_TAKEN:
            return None
        token = self._last_logged_token(node)
        return token if token and self.of_launch(token, id=node.system_id) else None

    def _last_logged_token(self, node: Node) -> str | None:
        query = {"op": "query", "id": node.system_id, "level": "DEBUG", "limit": _RECENT_EVENTS}
        log = "\n".join(
            each.description for each in self._api.get("events/", Events, **query).events
        )
        found = re.search(re.escape(self._name("")) + r"(\S+)", log)
        return found[1] if found else None
