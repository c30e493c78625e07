"""Calls to Compute Engine, by the method names of its discovery document: "disks.insert".

Each request has a connection of its own, since httplib2 is not thread-safe. Each change has a
`requestId`, so the client may repeat it, and is over only when its operation is.
"""

import contextlib
import functools
import json
import threading
import uuid
from collections.abc import Iterator
from http.client import HTTPException
from pathlib import Path
from typing import Any

import httplib2
from google.auth.exceptions import TransportError
from googleapiclient import discovery, discovery_cache
from googleapiclient.errors import HttpError

from grigri.clouds.gce.account import Account
from grigri.clouds.gce.failures import Missing, operation_failure, reply_failure
from grigri.clouds.protocol import PassingFailure
from grigri.clouds.tls import authorities_file, refuse_if_untrusted, skips_verification
from grigri.domain.cloud import CloudSpec
from grigri.domain.errors import Invalid
from grigri.retry import polling

Json = dict[str, Any]

REPLY_SECONDS = 30.0
OPERATION_SECONDS = 280.0
FIRST_PAUSE = 0.05
_WAIT_SECONDS = 150.0  # The service holds a `wait` for up to two minutes.
_RETRIES = 2
_building = threading.Lock()


def last_part(url: str) -> str:
    return url.rpartition("/")[2]


class Api:
    def __init__(self, spec: CloudSpec, folder: Path) -> None:
        endpoint = spec.endpoint or "https://compute.googleapis.com"
        self.endpoint = endpoint.rstrip("/").removesuffix("/compute/v1")
        self.region = spec.region
        self._spec, self._folder = spec, folder
        self._account = Account(spec.credential, self.endpoint, self._connect)
        self.project = self._account.project

    def call(self, method: str, **parameters: object) -> Json:
        request = self._request(method, {"project": self.project} | parameters)
        seconds = _WAIT_SECONDS if method.endswith(".wait") else REPLY_SECONDS
        try:
            return self._send(request, seconds)
        except HttpError as error:
            raise reply_failure(error.resp.status, error.content) from None
        except (OSError, HTTPException, httplib2.HttpLib2Error, TransportError) as error:
            refuse_if_untrusted(error, f"GCE at {self.endpoint}")
            raise PassingFailure(f"cannot reach GCE at {self.endpoint}: {error}") from None

    def get(self, method: str, **parameters: object) -> Json | None:
        with contextlib.suppress(Missing):
            return self.call(method, **parameters)
        return None

    def listed(self, collection: str, **parameters: object) -> list[Json]:
        pages = self._pages(f"{collection}.list", parameters)
        return [item for page in pages for item in page.get("items", [])]

    def labelled(self, collection: str, labels: dict[str, str]) -> list[Json]:
        """The region's instances or disks with these labels. A part is never passed for all."""
        wanted = " ".join(f'(labels.{key} = "{value}")' for key, value in labels.items())
        found: list[Json] = []
        for page in self._pages(f"{collection}.aggregatedList", {"filter": wanted}):
            if lost := [scope for scope in page.get("unreachables", []) if self._is_here(scope)]:
                raise PassingFailure(f"GCE cannot reach {', '.join(lost)}")
            for scope, content in page.get("items", {}).items():
                found += content.get(collection, []) if self._is_here(scope) else []
        return found

    def begin(self, method: str, request_id: str = "", **parameters: object) -> Json:
        return self.call(method, requestId=request_id or str(uuid.uuid4()), **parameters)

    def finish(self, operation: Json) -> None:
        """Wait for an operation, and raise the error that it ends with."""
        where = {"zone": last_part(operation["zone"])} if "zone" in operation else {}
        wait = "zoneOperations.wait" if where else "globalOperations.wait"
        polls = polling(OPERATION_SECONDS, FIRST_PAUSE, 5)  # A busy service ends a wait at once.
        while operation["status"] != "DONE":
            if not next(polls, False):
                raise PassingFailure(f"GCE has not finished the operation {operation['name']}")
            try:
                operation = self.call(wait, operation=operation["name"], **where)
            except Missing as error:  # It is the operation that is missing, not its target.
                raise PassingFailure(error.cause) from None
        if "error" in operation:
            raise operation_failure(operation)

    def change(self, method: str, **parameters: object) -> None:
        self.finish(self.begin(method, "", **parameters))

    def delete(self, kind: str, resources: list[Json]) -> None:
        """Delete instances, disks or firewalls side by side. One that is gone is no error."""
        operations = []
        for each in resources:
            where = {"zone": last_part(each["zone"])} if "zone" in each else {}
            with contextlib.suppress(Missing):
                operations.append(self.begin(f"{kind}s.delete", **{kind: each["name"]}, **where))
        for operation in operations:
            with contextlib.suppress(Missing):
                self.finish(operation)

    def _is_here(self, scope: str) -> bool:
        return last_part(scope).rpartition("-")[0] == self.region

    def _pages(self, method: str, parameters: dict[str, object]) -> Iterator[Json]:
        page = self.call(method, **parameters)
        yield page
        while token := page.get("nextPageToken"):  # Even an empty page may have a next one.
            page = self.call(method, pageToken=token, **parameters)
            yield page

    def _request(self, method: str, parameters: dict[str, object]) -> Any:
        collection, _, verb = method.partition(".")
        with _building:
            build = getattr(_collection(self.endpoint, collection), verb)
        try:
            return build(**parameters)
        except TypeError as error:  # The client holds names to the document's patterns.
            raise Invalid(f"GCE would not take this name: {error}") from None

    @functools.cached_property
    def _authorities(self) -> str | None:
        return authorities_file(self._spec, self._folder)

    def _connect(self, seconds: float) -> httplib2.Http:
        return httplib2.Http(
            timeout=seconds,
            ca_certs=self._authorities,
            disable_ssl_certificate_validation=skips_verification(self._spec),
        )

    def _send(self, request: Any, seconds: float, *, renew: bool = False) -> Json:
        request.headers["authorization"] = f"Bearer {self._account.token(renew=renew)}"
        try:
            with contextlib.closing(self._connect(seconds)) as http:
                reply = request.execute(http=http, num_retries=_RETRIES)
        except HttpError as error:
            if error.resp.status == 401 and not renew:
                return self._send(request, seconds, renew=True)
            raise
        if not isinstance(reply, dict):
            raise PassingFailure(f"the reply from {self.endpoint} is not Compute Engine's")
        return reply


@functools.cache
def _description() -> Any:
    return json.loads(discovery_cache.get_static_doc("compute", "v1"))


@functools.cache
def _collection(endpoint: str, name: str) -> Any:
    # Given `http`, the client does not look for default credentials. That one is never used.
    options = {"api_endpoint": f"{endpoint}/compute/v1/"}
    service = discovery.build_from_document(
        _description(), http=httplib2.Http(), client_options=options
    )
    return getattr(service, name)()
