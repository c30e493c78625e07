"""Calls to EC2, and its failures sorted in its own words. botocore retries and pages.

Every call that this package makes is safe to repeat, so one whose reply is lost is sent again.
"""

import contextlib
import itertools
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from botocore import exceptions
from botocore.parsers import ResponseParserError

from grigri.clouds.ec2.session import ATTEMPTS, ec2_client
from grigri.clouds.protocol import PassingFailure, PermanentFailure, ZoneFull
from grigri.clouds.tls import refuse_if_untrusted
from grigri.domain.cloud import CloudSpec
from grigri.domain.errors import GrigriError
from grigri.retry import backoff, delays

Json = dict[str, Any]
T = TypeVar("T")

PAUSE_SECONDS = 1.0  # The first between two tries. Each is twice the last, up to eight times this.
_POLLS = 32  # About three minutes.
_PAGE = 1000

_NO_ROOM = {"InsufficientInstanceCapacity", "InsufficientFreeAddressesInSubnet"}
# Ids come from EC2 itself, and one that it has just given may not be known everywhere yet.
_NOT_KNOWN_YET = {"InvalidGroup.NotFound", "InvalidInstanceID.NotFound", "InvalidVolume.NotFound"}
_TRANSIENT = {
    *_NOT_KNOWN_YET,
    "DependencyViolation",
    "IdempotentParameterMismatch",  # An earlier try did act, and will soon be listed.
    "IncorrectInstanceState",
    "IncorrectState",
    "RequestLimitExceeded",
    "RequestResourceCountExceeded",
    "Throttling",
    "VolumeInUse",
}
_CURES = {
    "AuthFailure": "check the keys and this host's clock, then run 'grigri update-credential'",
    "InstanceLimitExceeded": "ask AWS for a higher quota, or remove machines",
    "UnauthorizedOperation": "give the credential's IAM user the policy in docs/clouds/ec2.md",
    "VcpuLimitExceeded": "ask AWS for a higher quota, or remove machines",
}


class NotOnFreePlan(PermanentFailure):
    """The account may launch only the types that are eligible for the Free Tier."""


class Api:
    def __init__(self, spec: CloudSpec, folder: Path) -> None:
        self._spec, self._folder = spec, folder

    @cached_property
    def _client(self) -> Any:
        client = ec2_client(self._spec, self._folder)
        client.meta.events.register("needs-retry.ec2", _retry_unknown_id)
        return client

    def call(self, action: str, *, unless: Collection[str] = (), **parameters: object) -> Json:
        """The reply, or an empty one if EC2 answers with one of the error codes in `unless`."""
        with _failures(unless):
            return dict(getattr(self._client, action)(**parameters))
        return {}

    def listing(
        self, action: str, key: str, where: Mapping[str, str], *, page: int = _PAGE, **more: object
    ) -> list[Json]:
        with _failures():
            pages = self._client.get_paginator(action).paginate(
                Filters=filters(where), PaginationConfig={"PageSize": page}, **more
            )
            return [item for reply in pages for item in reply.get(key, [])]


def _retry_unknown_id(response: Any, attempts: int, operation: Any, **_: object) -> float | None:
    """botocore knows nothing of EC2's eventual consistency. To a deletion, unknown means gone."""
    code = response and response[1].get("Error", {}).get("Code")
    if code in _NOT_KNOWN_YET and attempts < ATTEMPTS and not operation.name.startswith("Delete"):
        return backoff(attempts, PAUSE_SECONDS, 8 * PAUSE_SECONDS)
    return None


@contextlib.contextmanager
def _failures(ignored: Collection[str] = ()) -> Iterator[None]:
    try:
        yield
    except exceptions.ClientError as error:
        if error.response["Error"].get("Code") not in ignored:
            raise _classified(error.response) from None
    except (exceptions.ConnectionError, exceptions.HTTPClientError) as error:
        refuse_if_untrusted(error, "EC2")
        raise PassingFailure(f"EC2 did not answer: {error}") from None
    except (ResponseParserError, KeyError):
        raise PassingFailure("the endpoint's reply is not one of EC2's") from None
    except exceptions.BotoCoreError as error:
        raise PermanentFailure(" ".join(str(error).split())) from None


def _classified(response: Json) -> GrigriError:
    status = response["ResponseMetadata"].get("HTTPStatusCode", 0)
    code, message = response["Error"].get("Code") or status, response["Error"].get("Message") or ""
    # What follows these words is a kilobyte that only AWS can read.
    message = message.partition("Encoded authorization failure message")[0]
    words = f"{code}: {' '.join(message.split()).rstrip('.')}"
    if code in _NO_ROOM or (code == "Unsupported" and "Availability Zone" in message):
        return ZoneFull(words)
    if code == "InvalidParameterCombination" and "eligible for Free Tier" in message:
        return NotOnFreePlan(words)
    if code in _TRANSIENT or status == 429 or status >= 500:
        return PassingFailure(words)
    return PermanentFailure(words, cure=_CURES.get(code))


def wait_for(what: str, look: Callable[[], T | None]) -> T:
    for pause in itertools.islice(delays(PAUSE_SECONDS, 8 * PAUSE_SECONDS), _POLLS):
        if found := look():
            return found
        time.sleep(pause)
    raise PassingFailure(f"gave up waiting for {what}")


def filters(where: Mapping[str, str]) -> list[Json]:
    return [{"Name": name, "Values": [value]} for name, value in where.items()]


def tags_of(resource: Json) -> dict[str, str]:
    return {tag["Key"]: tag.get("Value", "") for tag in resource.get("Tags", ())}


def tagging(tags: Mapping[str, str], *kinds: str) -> list[Json]:
    listed = [{"Key": key, "Value": value} for key, value in tags.items()]
    return [{"ResourceType": kind, "Tags": listed} for kind in kinds]
