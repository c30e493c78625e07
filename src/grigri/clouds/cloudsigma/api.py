"""CloudSigma's API 2.0 on a Libcloud driver's connection.

The driver's own `create_node` is four calls that a crash could part, and its `list_nodes` makes
a call for each server in the account, so the provider makes those calls itself.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from libcloud.common.cloudsigma import API_ENDPOINTS_2_0
from libcloud.compute.drivers.cloudsigma import CloudSigma_2_0_NodeDriver, CloudSigmaError

from grigri.clouds.libcloud_base import Driver
from grigri.clouds.protocol import PassingFailure, PermanentFailure
from grigri.clouds.tls import authorities_file, skips_verification
from grigri.domain.cloud import CloudSpec
from grigri.domain.errors import quoted
from grigri.retry import polling

T = TypeVar("T")
Json = dict[str, Any]

_REPLY_SECONDS = 60
_TRANSIENT_ERRORS = ("backend", "concurrency", "database")


def connect(spec: CloudSpec, folder: Path) -> Driver:
    host, port = _host_and_port(spec)
    user, password = (spec.credential.get(key, "") for key in ("username", "password"))
    driver = CloudSigma_2_0_NodeDriver(user, password, host=host, port=port, timeout=_REPLY_SECONDS)
    if skips_verification(spec):
        driver.connection.connection.ca_cert = False
    elif authorities := authorities_file(spec, folder):
        driver.connection.connection.ca_cert = authorities
    return driver


def call(driver: Driver, method: str, path: str, body: Json | None = None, **query: str) -> Any:
    """The reply's document. What is gone already is None to a GET or a DELETE."""
    try:
        return driver.connection.request(path, params=query, data=body, method=method).object
    except CloudSigmaError as error:
        if error.error_type == "notexist" and method in ("GET", "DELETE"):
            return None
        if error.error_type in _TRANSIENT_ERRORS:
            raise PassingFailure(f"CloudSigma: {error.error_msg}") from None
        if error.error_point:
            error.value = f"{error.error_point}: {error.error_msg}"
        raise


def listing(driver: Driver, path: str) -> list[Json]:
    """Libcloud asks for all in one page. A reply that is cut short all the same is followed."""
    found: list[Json] = []
    while True:
        page = call(driver, "GET", path, offset=str(len(found)))
        if not isinstance(page, dict) or "objects" not in page:
            raise PassingFailure(f"CloudSigma gave no list for {path}")
        found += page["objects"]
        if not page["objects"] or len(found) >= page["meta"]["total_count"]:
            return found


def wait_for(what: str, seconds: float, look: Callable[[], T | None]) -> T:
    for _ in polling(seconds, 0.05, 5):
        if seen := look():
            return seen
    raise PassingFailure(f"CloudSigma did not {what} within {seconds:g}s")


def _host_and_port(spec: CloudSpec) -> tuple[str, int]:
    if not spec.endpoint and spec.region in API_ENDPOINTS_2_0:
        return API_ENDPOINTS_2_0[spec.region]["host"], 443
    try:
        url = urlsplit(spec.endpoint)
        if url.scheme == "https" and url.hostname and url.path.rstrip("/") in ("", "/api/2.0"):
            return url.hostname, url.port or 443
    except ValueError:
        pass
    raise PermanentFailure(
        f"region {quoted(spec.region)} of cloud {quoted(spec.name)} has no CloudSigma endpoint",
        cure="give it one like https://HOST/api/2.0/",
    )
