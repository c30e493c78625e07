"""Compute Engine's errors, from a reply or from a finished operation, sorted in its own words."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from grigri.clouds.protocol import PassingFailure, PermanentFailure, ZoneFull
from grigri.domain.errors import GrigriError


class Missing(PermanentFailure):
    """There is no such resource."""


class Exists(PermanentFailure):
    """The name is taken."""


# Replies spell a reason like "notFound", and operations like "RESOURCE_NOT_FOUND".
_KINDS: dict[str, type[GrigriError]] = {
    "notFound": Missing,
    "RESOURCE_NOT_FOUND": Missing,
    "alreadyExists": Exists,
    "RESOURCE_ALREADY_EXISTS": Exists,
    "ZONE_RESOURCE_POOL_EXHAUSTED": ZoneFull,
    "ZONE_RESOURCE_POOL_EXHAUSTED_WITH_DETAILS": ZoneFull,
    "QUOTA_EXCEEDED": PermanentFailure,
    "rateLimitExceeded": PassingFailure,
    "userRateLimitExceeded": PassingFailure,
    "RATE_LIMIT_EXCEEDED": PassingFailure,
    "RESOURCE_OPERATION_RATE_EXCEEDED": PassingFailure,
    "resourceNotReady": PassingFailure,
    "RESOURCE_NOT_READY": PassingFailure,
    "resourceInUseByAnotherResource": PassingFailure,
    "RESOURCE_IN_USE_BY_ANOTHER_RESOURCE": PassingFailure,
    "INTERNAL_ERROR": PassingFailure,
}


def reply_failure(status: int, content: bytes) -> GrigriError:
    try:
        error = json.loads(content)["error"]
        reason = (error.get("errors") or [{}])[0].get("reason", "")
        return _kind([reason], status)(f"GCE answered {status}: {error['message']}")
    except (ValueError, LookupError, TypeError, AttributeError):  # A proxy may have spoken.
        return _kind([], status)(f"GCE answered {status}")


def operation_failure(operation: Mapping[str, Any]) -> GrigriError:
    errors = operation["error"].get("errors", [])
    words = "; ".join(f"{each.get('code')}: {each.get('message', '')}" for each in errors)
    kind = _kind([each.get("code") for each in errors], operation.get("httpErrorStatusCode", 400))
    return kind(words or f"GCE's operation {operation['name']} failed")


def _kind(reasons: Sequence[str], status: int) -> type[GrigriError]:
    by_status = PassingFailure if status in (408, 429) or status >= 500 else PermanentFailure
    return next((_KINDS[reason] for reason in reasons if reason in _KINDS), by_status)
