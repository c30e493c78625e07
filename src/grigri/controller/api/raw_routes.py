"""The routes whose bodies are not a request and its reply, and who may call each.

A handler runs on the event loop, and only for a caller with the route's access. No model is
named here, so a level in a model is one in the controller's own.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from starlette.requests import Request as HttpRequest
from starlette.responses import Response

from grigri.controller.api import monitoring, openapi, transfers, tunnels
from grigri.controller.auth.authentication import Caller
from grigri.controller.engine import Engine
from grigri.operations.route import Access
from grigri.wire import paths
from grigri.wire.backups import BACKUP_PATH


@dataclass(frozen=True)
class RawRoute:
    method: str
    path: str
    access: Access
    handler: Callable[[Engine, HttpRequest, Caller], Awaitable[Response]]


RAW_ROUTES = [
    RawRoute("GET", "/health", "anyone", monitoring.get_health),
    RawRoute("GET", "/metrics", "read", monitoring.get_metrics),
    RawRoute("GET", "/introspection/metrics", "read", monitoring.get_metrics),
    RawRoute("GET", "/v1/openapi.json", "login", openapi.get_description),
    RawRoute("GET", BACKUP_PATH, "superuser", transfers.get_backup),
    RawRoute("PUT", paths.CHARMS, "upload", transfers.put_charm),
    RawRoute("PUT", paths.RESOURCES, "upload", transfers.put_resource),
    RawRoute("PUT", paths.CLIENT_TUNNEL, "upload", tunnels.put_client_end),
    RawRoute("PUT", paths.AGENT_TUNNEL, "agent", tunnels.put_agent_end),
    RawRoute("GET", paths.AGENT_SOFTWARE, "boot", transfers.get_agent_software),
    RawRoute("GET", paths.blob_path("{digest}"), "agent", transfers.get_blob),
]
