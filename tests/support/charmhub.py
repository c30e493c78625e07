"""A simulation of Charmhub on loopback, in the wire format of Juju's client.

It is strict: it knows only the fields that Juju asks for, answers with only those requested, and
refuses a request that Juju would not send.
"""

import contextlib
import hashlib
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import yaml

from tests.support.charm_files import zipped

RISKS = ["stable", "candidate", "beta", "edge"]
JSON = "application/json"
_DOCUMENTS = ("metadata", "config", "actions")


def _under(parent, names):
    return {f"{parent}.{name}" for name in names.split()}


_BUILD = "version bases.architecture bases.name bases.channel"
_CHANNEL = "name released-at risk track base.architecture base.name base.channel"
FIND_FIELDS = {
    *_under("result", "publisher.display-name summary store-url"),
    *_under("default-release.revision", _BUILD),
}
INFO_FIELDS = {
    *FIND_FIELDS,
    *_under("result", "description license categories.featured categories.name"),
    *_under("result.contains-charms", "name package-id store-url"),
    *_under("default-release.channel", _CHANNEL),
    *_under("default-release.revision", "config-yaml metadata-yaml bundle-yaml revision"),
    *_under("default-release", "resources revision.subordinate"),
    *_under("channel-map.channel", _CHANNEL),
    *_under("channel-map.revision", f"created-at revision download.size {_BUILD}"),
}
REFRESH_FIELDS = {
    *("download", "id", "license", "name", "publisher", "resources", "revision", "summary"),
    *("type", "version", "bases", "config-yaml", "metadata-yaml", "actions-yaml"),
}


class Refused(Exception):
    def __init__(self, code, message, status=400, **extra):
        self.status = status
        self.error = {"code": code, "message": message}
        if extra:
            self.error["extra"] = {key.replace("_", "-"): value for key, value in extra.items()}


@dataclass
class Package:
    id: str
    type: str
    revisions: dict = field(default_factory=dict)
    releases: dict = field(default_factory=dict)  # (channel, version, arch): (revision, resources)
    resources: dict = field(default_factory=dict)  # (name, revision): its description


class Charmhub:
    """The first channel that a package is published in is its default."""

    def __init__(self, url):
        self.url = url
        self.packages = {}
        self.files = {}  # by URL path
        self.libraries = []
        self.downloads = []
        self.canned = None  # (status, body) in place of every answer of the API

    def publish(self, name, revision, files, channel="latest/stable", **options):
        """`bases` are versions of Ubuntu; `resources` map names to (revision, content)."""
        kind = "bundle" if "bundle.yaml" in files else "charm"
        package = self.packages.setdefault(name, Package(f"id-of-{name}", kind))
        versions, arch = options.get("bases", ["24.04"]), options.get("arch", "all")
        bases = [_base(each, arch) for each in versions]
        if kind == "charm":
            listed = [{"name": "ubuntu", "channel": each} for each in versions]
            files = {"manifest.yaml": yaml.safe_dump({"bases": listed}), **files}
        package.revisions[revision] = {
            "revision": revision,
            "version": f"v{revision}",
            "bases": bases if kind == "charm" else [None],
            "download": self._host(f"{name}_{revision}", zipped(files).getvalue(), 256),
            "subordinate": "subordinate: true" in files.get("metadata.yaml", ""),
            **{f"{x}-yaml": files.get(f"{x}.yaml", "{}\n") for x in _DOCUMENTS},
        }
        resources = [
            self.add_resource(name, resource, *file)
            for resource, file in options.get("resources", {}).items()
        ]
        for version in versions:
            package.releases[channel, version, arch] = (revision, resources)

    def add_resource(self, charm, name, revision, content):
        described = {"name": name, "revision": revision, "type": "file", "filename": f"{name}.txt"}
        download = self._host(f"{charm}.{name}_{revision}", content, 384)
        described |= {"description": f"The {name}", "download": download}
        self.packages[charm].resources[name, revision] = described
        return described

    def publish_library(self, charm, name, api, patch, content):
        described = {"charm-name": charm, "library-name": name, "library-id": f"id-of-{name}"}
        described |= {"api": api, "patch": patch, "content": content}
        self.libraries.append(described | {"hash": hashlib.sha256(content.encode()).hexdigest()})

    def _newest_library(self, wanted):
        """The shapes are those of charmcraft's store client."""
        found = [
            each
            for each in self.libraries
            if all(str(each[key]) == str(value) for key, value in wanted.items())
        ]
        return max(found, key=lambda each: (each["api"], each["patch"]), default=None)

    def answer(self, method, path, query, body):
        match method, path.split("/")[1:]:
            case "GET", ["v2", "charms", "info", name]:
                _allow(query, {"fields", "channel"})
                return self._listing(name, _fields(query, INFO_FIELDS), query.get("channel"))
            case "GET", ["v2", "charms", "find"]:
                return self._find(query)
            case "GET", ["v2", "charms", "resources", charm, name, "revisions"]:
                known = self._package(charm).resources
                if found := [known[key] for key in sorted(known, reverse=True) if key[0] == name]:
                    return {"revisions": found}
                raise Refused("resource-not-found", f"No resource named {name}", 404)
            case "POST", ["v2", "charms", "refresh"]:
                return self._refresh(json.loads(body))
            case "POST", ["v1", "charm", "libraries", "bulk"]:
                found = filter(None, map(self._newest_library, json.loads(body)))
                return {"libraries": [each | {"content": None} for each in found]}
            case "GET", ["v1", "charm", "libraries", charm, library]:
                _allow(query, {"api", "patch"})
                wanted = {"charm-name": charm, "library-id": library, **query}
                if found := self._newest_library(wanted):
                    return found
        raise Refused("not-found", "No such endpoint", 404)

    def _host(self, name, content, bits):
        self.files[f"/files/{name}"] = content
        digest = hashlib.new(f"sha{bits}", content).hexdigest()
        return {"url": f"{self.url}/moved/{name}", "size": len(content), f"hash-sha-{bits}": digest}

    def _package(self, name):
        if name not in self.packages:
            raise Refused("name-not-found", f"No charm or bundle with name {name}.", 404)
        return self.packages[name]

    def _find(self, query):
        _allow(query, {"q", "fields", "category", "channel", "type", "publisher"})
        fields = _fields(query, FIND_FIELDS)
        results = [
            self._listing(name, fields)
            for name, package in self.packages.items()
            if query["q"] in name
            and query.get("type", package.type) == package.type
            and query.get("publisher", "testers") == "testers"
            and query.get("category", "databases") == "databases"
            and any(query.get("channel", "") in key[0] for key in package.releases)
        ]
        return {"results": results}

    def _listing(self, name, fields, default=None):
        package = self._package(name)
        mapped = [
            {
                "channel": _channel(*key, revision),
                "revision": package.revisions[revision],
                "resources": resources,
            }
            for key, (revision, resources) in package.releases.items()
            if key[0].count("/") == 1  # Branches are not listed.
        ]
        chosen = (each for each in mapped if each["channel"]["name"].endswith(default or ""))
        about = {
            "summary": f"All about {name}",
            "description": "Line one\nline two",
            "publisher": {"display-name": "Testers"},
            "store-url": f"{self.url}/{name}",
            "categories": [{"name": "databases", "featured": False}],
            "contains-charms": [{"name": "db"}] if package.type == "bundle" else [],
        }
        whole = {"result": about, "channel-map": mapped, "default-release": next(chosen, {})}
        return {"type": package.type, "id": package.id, "name": name, **_only(whole, fields)}

    def _refresh(self, request):
        _allow(request, {"context", "actions", "fields"}, needed={"context", "actions"})
        fields = request.get("fields", [])
        _allow(fields, REFRESH_FIELDS)
        return {"results": [self._result(each, fields) for each in request["actions"]]}

    def _result(self, action, fields):
        needed = {"action", "instance-key", "name", "base"}
        _allow(action, needed | {"channel", "revision"}, needed=needed)
        _allow([action["action"]], {"install", "download"})
        if ("channel" in action) == ("revision" in action):
            raise Refused("bad-argument", "Give a channel or a revision")
        result = {"instance-key": action["instance-key"], "name": action["name"]}
        try:
            package = self._package(action["name"])
            channel, revision, resources = _resolve(package, action)
        except Refused as refusal:
            return result | {"result": "error", "error": refusal.error}
        whole = {"id": package.id, "name": action["name"], "type": package.type}
        charm = _only(whole | package.revisions[revision] | {"resources": resources}, fields)
        return result | {"result": action["action"], "effective-channel": channel, "charm": charm}


def _resolve(package, action):
    if "revision" in action:
        if action["revision"] not in package.revisions:
            raise Refused("revision-not-found", "No revision was found in the Store.")
        return "", action["revision"], []
    base = action["base"]
    _allow(base, {"architecture", "name", "channel"}, needed={"architecture", "name", "channel"})
    if "all" in base.values():
        raise Refused("bad-argument", "A request names one platform")
    served = [
        key
        for channel in _followed(package, action["channel"])
        for key in package.releases
        if key[0] == channel and key[2] in ("all", base["architecture"])
    ]
    if served and base["name"] == "NA":
        defaults = [_base(version, base["architecture"]) for _, version, _ in served]
        raise Refused("invalid-charm-base", "Instance is missing a base", default_bases=defaults)
    for key in served:
        if (base["name"], base["channel"]) == ("ubuntu", key[1]):
            return key[0], *package.releases[key]
    releases = [{"channel": key[0], "base": _base(*key[1:])} for key in package.releases]
    raise Refused("revision-not-found", "No revision was found in the Store.", releases=releases)


def _followed(package, channel):
    """The channel, then the safer ones of its track."""
    parts = channel.split("/")
    if parts[0] in RISKS:
        parts.insert(0, next(iter(package.releases))[0].partition("/")[0])
    safer = RISKS[: RISKS.index(parts[1]) + 1][::-1]
    return ["/".join(parts)] if parts[2:] else [f"{parts[0]}/{risk}" for risk in safer]


def _base(version, arch):
    return {"name": "ubuntu", "channel": version, "architecture": arch}


def _channel(name, version, arch, revision):
    track, risk = name.split("/")
    released = f"{2000 + revision}-01-02T03:04:05+00:00"
    base = _base(version, arch)
    return {"name": name, "track": track, "risk": risk, "base": base, "released-at": released}


def _allow(given, allowed, needed=frozenset()):
    if wrong := (set(given) - allowed) | (needed - set(given)):
        raise Refused("bad-argument", f"Unknown or missing: {sorted(wrong)}")


def _fields(query, allowed):
    fields = query["fields"].split(",") if "fields" in query else []
    _allow(fields, allowed)
    return fields


def _only(value, fields):
    """The parts of a value that dotted paths name."""
    if "" in fields or value is None:
        return value
    if isinstance(value, list):
        return [_only(each, fields) for each in value]
    steps = [path.partition(".") for path in fields]
    below = {key: [rest for first, _, rest in steps if first == key] for key in value}
    return {key: _only(value[key], paths) for key, paths in below.items() if paths}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, url = self.server.hub, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if url.path.startswith("/moved/"):
            self._send(302, b"", Location=url.path.replace("/moved/", "/files/"))
        elif url.path in hub.files:
            hub.downloads.append(url.path.removeprefix("/files/"))
            self._send(200, hub.files[url.path])
        else:
            status, reply = hub.canned or self._answer(hub, url, body)
            self._send(status, reply.encode(), **{"Content-Type": JSON})

    def do_POST(self):
        self.do_GET()

    def log_message(self, *_):
        pass

    def _answer(self, hub, url, body):
        query = dict(parse_qsl(url.query, keep_blank_values=True))
        try:
            if self.command == "POST" and self.headers["Content-Type"] != JSON:
                raise Refused("missing-header", "Content-Type is not JSON")
            return 200, json.dumps(hub.answer(self.command, url.path, query, body))
        except Refused as refusal:
            return refusal.status, json.dumps({"error-list": [refusal.error]})

    def _send(self, status, body, **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


@contextlib.contextmanager
def charmhub():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.hub = Charmhub(f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.hub
        finally:
            server.shutdown()


def stock(hub):
    """`db` has two tracks, three bases, a branch and a resource. `shop` is a bundle of it."""
    metadata = (
        "name: db\nsummary: A database\ndescription: For tests\nprovides: {sql: {interface: sql}}\n"
        "resources: {seed: {type: file, filename: seed.txt}}\n"
    )
    config = "options: {port: {type: int, default: 5432, description: Where it listens}}\n"

    def publish(revision, channel, bases, seed, **options):
        dispatch = f'#!/bin/sh\nstatus-set active "r{revision} $(cat "$(resource-get seed)")"\n'
        files = {"metadata.yaml": metadata, "config.yaml": config, "dispatch": dispatch}
        resources = {"seed": (seed, f"seed{seed}".encode())}
        hub.publish("db", revision, files, channel, bases=bases, resources=resources, **options)

    publish(1, "14/stable", ["24.04"], seed=1)
    publish(2, "14/stable", ["24.04"], seed=2)
    publish(3, "14/stable", ["22.04", "20.04"], seed=2)
    publish(4, "14/edge", ["22.04"], seed=3)
    publish(5, "14/edge", ["24.04"], seed=3)
    publish(6, "16/beta", ["24.04"], seed=3, arch="s390x")
    publish(7, "15/edge/fix", ["22.04"], seed=3)
    bundle = "applications:\n  till: {charm: db, channel: 14/edge, resources: {seed: 1}}\n"
    hub.publish("shop", 9, {"bundle.yaml": bundle, "README.md": "A shop"})
