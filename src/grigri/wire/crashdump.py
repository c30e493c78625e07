"""What `crashdump` asks of the controller and, through a tunnel, of each agent.

A tunnel keeps a machine's files out of the store, where readers of the model could see them.
Writers may open one too, so the agent first wants proof that its client is an admin:

1. The client sends `GREETING` in place of a port, and the agent answers with a random challenge.
2. The client has the controller sign that, and sends the signature and then a `Collection`.
3. The agent sends messages that each start with one of the three marks, and then an empty one.
"""

from grigri.domain.frozen import frozen
from grigri.wire.requests import ModelRequest

GREETING = b"crashdump"
FILE, DATA, NOTE = b"F", b"D", b"N"  # a file's name; a piece of that file; what was left out

# In the worst case JSON takes six bytes for each, and a file must fit in one request.
MAX_FILE_BYTES = 10_000_000
MAX_FILES = 2000  # of one machine


@frozen
class Collection:
    """What to take from a machine, besides its journal and /var/log."""

    file_bytes: int  # of a longer file, its end is kept
    total_bytes: int
    state: bool = True  # what each unit's hooks have seen
    paths: tuple[str, ...] = ()  # with wildcards
    excluded: tuple[str, ...] = ()
    services: tuple[str, ...] = ()  # each gets a journal of its own
    reports: tuple[str, ...] = ()  # like psaux


@frozen
class SignChallenge(ModelRequest[str]):
    machine: str
    challenge: str


@frozen
class Redact(ModelRequest[list[str]]):
    """The same texts, less all that the controller knows to be secret."""

    texts: list[str]
