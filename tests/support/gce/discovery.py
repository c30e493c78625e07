"""Holds requests and replies to the discovery document that ships in Google's client."""

import functools
import json
import re
from dataclasses import dataclass
from urllib.parse import parse_qsl, unquote, urlsplit

from googleapiclient.discovery_cache import get_static_doc

_TYPES = {"string": str, "integer": int, "number": (int, float), "boolean": bool, "array": list}


class Breach(Exception):
    """Something that the document does not allow."""


@dataclass
class Call:
    method: dict
    parameters: dict
    body: dict | None

    @property
    def name(self):
        return self.method["id"].removeprefix("compute.")


@functools.cache
def _document():
    return json.loads(get_static_doc("compute", "v1"))


@functools.cache
def _route(path):
    pattern = re.sub(r"\{\+?(\w+)\}", r"(?P<\1>[^/]+)", path)
    return re.compile(f"/{_document()['servicePath']}{pattern}")


def read_request(verb, target, content):
    url = urlsplit(target)
    method, in_path = _method(verb, url.path)
    query = dict(parse_qsl(url.query, keep_blank_values=True))
    known = _document()["parameters"] | method["parameters"]
    parameters = query | in_path
    for name, value in parameters.items():
        place = "query" if name in query else "path"
        _hold(known.get(name, {}).get("location") == place, f"no {place} parameter {name}")
        _check_text(value, known[name], name)
    for name, description in known.items():
        _hold(name in parameters or not description.get("required"), f"{name} is required")
    body = json.loads(content) if content else None
    _hold((body is not None) == ("request" in method), f"{method['id']}: body or none")
    if body is not None:
        _check(body, method["request"], "resource", method["id"])
    return Call(method, parameters, body)


def check_reply(call, reply):
    _check(reply, call.method["response"], f"reply to {call.name}", None)


def _method(verb, path):
    # Only collections that the path mentions are tried: there are about a thousand methods.
    for name, resource in _document()["resources"].items():
        if f"/{name}" in path or (name.endswith("Operations") and "/operations/" in path):
            for method in resource["methods"].values():
                if method["httpMethod"] == verb and (hit := _route(method["path"]).fullmatch(path)):
                    return method, {key: unquote(text) for key, text in hit.groupdict().items()}
    raise Breach(f"no method is {verb} {path}")


def _check(value, schema, place, requested_by):
    schema = _document()["schemas"].get(schema.get("$ref"), schema)
    kind = _TYPES.get(schema["type"], dict)
    _hold(isinstance(value, kind), f"{place} is not of type {schema['type']}")
    if kind is str:
        _check_text(value, schema, place)
    elif kind is list:
        for item in value:
            _check(item, schema["items"], f"{place}[]", requested_by)
    elif kind is dict:
        fields = schema.get("properties", {})
        for name, item in value.items():
            field = fields.get(name) or schema.get("additionalProperties")
            _hold(field, f"{place} has no field {name}")
            _hold(not (requested_by and field.get("readOnly")), f"{place}.{name} is output only")
            _check(item, field, f"{place}.{name}", requested_by)
        for name, field in fields.items():
            needed = requested_by in field.get("annotations", {}).get("required", ())
            _hold(name in value or not needed, f"{place}.{name} is required")


def _check_text(text, schema, place):
    _hold(text in schema.get("enum", [text]), f"{place} cannot be {text}")
    pattern = r"-?\d+" if "int" in schema.get("format", "") else schema.get("pattern")
    _hold(not pattern or re.fullmatch(pattern, text), f"{place} does not match {pattern}")


def _hold(condition, message):
    if not condition:
        raise Breach(message)
