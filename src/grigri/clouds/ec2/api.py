"""Calls to EC2: paging, repeating what may pass, and sorting failures in EC2's own words.

Every call that this package makes is safe to repeat, so one whose reply is lost is sent again.
"""

import random
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cached_property
from typing import Any, TypeVar

from botocore import exceptions
from botocore.parsers import ResponseParserError

from grigri.clouds.ec2.session import ec2_client
from grigri.clouds.protocol import PassingFailure, PermanentFailure, ZoneFull
from grigri.domain.cloud import CloudSpec
from grigri.domain.errors import GrigriError

Json = dict[str, Any]
T = TypeVar("T")

PAUSE_SECONDS = 1.0  # The first between two tries. Each is twice the last, up to eight times this.
_TRIES = 4
_POLLS = 32  # About three minutes.
_PAGE = 1000

_NO_ROOM = {"InsufficientInstanceCapacity", "InsufficientFreeAddressesInSubnet"}
_TRANSIENT = {
    "DependencyViolation",
    "IdempotentParameterMismatch",  # An earlier try did act, and will soon be listed.
    "IncorrectInstanceState",
    "IncorrectState",
    "RequestLimitExceeded",
    "RequestResourceCountExceeded",
    "Throttling",
    "VolumeInUse",
    # Ids come from EC2 itself, and one that it has just given may not be known everywhere yet.
    "InvalidGroup.NotFound",
    "InvalidInstanceID.NotFound",
    "InvalidVolume.NotFound",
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
    def __init__(self, spec: CloudSpec) -> None:
        self._spec = spec

    @cached_property
    def _client(self) -> Any:
        return ec2_client(self._spec)

    def call(self, action: str, *, unless: Collection[str] = (), **parameters: object) -> Json:
        """The reply, or an empty one if EC2 answers with one of the error codes in `unless`."""
        pauses = _pauses(_TRIES - 1)
        while True:
            try:
                return self._send(action, unless, parameters)
            except PassingFailure:
                if (pause := next(pauses, None)) is None:
                    raise
                time.sleep(pause)

    def listing(
        self, action: str, key: str, where: Mapping[str, str], *, page: int = _PAGE, **more: object
    ) -> list[Json]:
        """Every page's items. A page may be empty and yet not the last."""
        more |= {"MaxResults": page, "Filters": filters(where)}
        found: list[Json] = []
        while True:
            reply = self.call(action, unless=(), **more)
            found += reply.get(key, [])
            if not reply.get("NextToken"):
                return found
            more["NextToken"] = reply["NextToken"]

    def _send(self, action: str, unless: Collection[str], parameters: Json) -> Json:
        try:
            return dict(getattr(self._client, action)(**parameters))
        except exceptions.ClientError as error:
            if error.response["Error"].get("Code") in unless:
                return {}
            raise _classified(error.response) from None
        except (exceptions.ConnectionError, exceptions.HTTPClientError) as error:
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


def _pauses(count: int) -> Iterator[float]:
    return (PAUSE_SECONDS * min(2**n, 8) * random.uniform(0.5, 1) for n in range(count))


def wait_for(what: str, look: Callable[[], T | None]) -> T:
    for pause in _pauses(_POLLS):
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
