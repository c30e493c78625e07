"""The API's OpenAPI description, generated from its routes."""

import asyncio
import inspect
from typing import Any

import msgspec
from starlette.requests import Request as HttpRequest
from starlette.responses import Response

from grigri import VERSION
from grigri.controller.api.bodies import json_response
from grigri.controller.api.routes import ROUTES
from grigri.controller.auth.authentication import Caller
from grigri.controller.engine import Engine
from grigri.domain.documents import Json
from grigri.operations.route import Route
from grigri.wire.plans import Plan, plan_path
from grigri.wire.requests import ModelRequest

_TEXT = {"type": "string"}
_REFUSAL = {
    "type": "object",
    "properties": {
        "error": {
            "type": "object",
            "properties": {"code": _TEXT, "cause": _TEXT, "cure": {"type": ["string", "null"]}},
        }
    },
}


async def get_description(_engine: Engine, _http: HttpRequest, _caller: Caller) -> Response:
    return json_response(await asyncio.to_thread(describe_api))


def describe_api() -> Json:
    kinds = [kind for route in ROUTES for kind in (route.request, route.request.reply_type())]
    (plan, *schemas), components = msgspec.json.schema_components(
        [Plan, *kinds], ref_template="#/components/schemas/{name}"
    )
    operations = {}
    for route, request, reply in zip(ROUTES, schemas[::2], schemas[1::2], strict=True):
        operations[route.request.path("MODEL")] = _operation(route, request, reply)
        if route.has_dry_run:
            operations[plan_path(route.request, "MODEL")] = _plan_operation(route, request, plan)
    return {
        "openapi": "3.1.0",
        "info": {"title": "grigri", "version": VERSION},
        "security": [{"basic": []}],
        "paths": {
            path.replace("MODEL", "{model}"): {"post": each} for path, each in operations.items()
        },
        "components": {
            "schemas": components,
            "securitySchemes": {"basic": {"type": "http", "scheme": "basic"}},
        },
    }


def _operation(route: Route, request: Any, reply: Any) -> Json:
    model = {"name": "model", "in": "path", "required": True, "schema": _TEXT}
    return {
        "operationId": route.request.route(),
        "description": inspect.getdoc(route.operation) or "",
        "x-access": route.access,
        "parameters": [model] if issubclass(route.request, ModelRequest) else [],
        "requestBody": {"required": True, **_content(request)},
        "responses": {
            "200": {"description": "Done", **_content(reply)},
            "default": {"description": "Refused, with nothing changed", **_content(_REFUSAL)},
        },
    }


def _plan_operation(route: Route, request: Any, plan: Any) -> Json:
    name = route.request.route()
    return _operation(route, request, plan) | {
        "operationId": f"plan-{name}",
        "description": f"What `{name}` would do. It changes nothing.",
    }


def _content(schema: Any) -> Json:
    return {"content": {"application/json": {"schema": schema}}}
