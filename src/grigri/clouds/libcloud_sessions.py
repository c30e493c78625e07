"""One use of a Libcloud driver, whose failures are sorted into permanent and passing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from libcloud.common.exceptions import BaseHTTPError
from libcloud.common.types import InvalidCredsError, LibcloudError
from requests.exceptions import SSLError  # type: ignore[import-untyped,unused-ignore]

from grigri.clouds.protocol import PassingFailure, PermanentFailure

Driver = Any  # a libcloud.compute.base.NodeDriver

_PASSING_STATUSES = (408, 409, 429)


@contextmanager
def session(service: str, connect: Callable[[], Driver]) -> Iterator[Driver]:
    """A driver keeps its last reply in itself, so calls that may overlap each get their own."""
    try:
        yield connect()
    except InvalidCredsError:
        raise PermanentFailure(
            f"{service} refused the credential", cure="replace it with 'grigri update-credential'"
        ) from None
    except (LibcloudError, BaseHTTPError) as error:
        status = status_of(error)
        words = error.message if isinstance(error, BaseHTTPError) else error.value
        is_final = 400 <= status < 500 and status not in _PASSING_STATUSES
        kind = PermanentFailure if is_final else PassingFailure
        raise kind(f"{service}: {words or f'HTTP status {status}'}") from None
    except OSError as error:
        if isinstance(error, SSLError) and "CERTIFICATE_VERIFY_FAILED" in str(error):
            raise PermanentFailure(
                f"the certificate of {service} is not trusted",
                cure="check the cloud's endpoint, or give it ca-certificates",
            ) from None
        # Its text may hold the URL, where some drivers put their key.
        raise PassingFailure(f"{service} did not answer: {type(error).__name__}") from None


def status_of(error: Exception) -> int:
    """The HTTP status behind one of Libcloud's errors, or 0."""
    return int(getattr(error, "http_code", None) or getattr(error, "code", None) or 0)
