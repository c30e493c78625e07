"""SSH public keys, as lines of an authorized_keys file."""

import base64
import hashlib
import re
from collections.abc import Iterable

from grigri.domain.errors import Invalid, quoted
from grigri.domain.frozen import frozen

MAX_KEYS = 1000
MAX_LINE = 8192
# On a machine, the comment of each of the model's keys starts with this. Other lines are not ours.
MARK = "grigri:"
CLIENT_COMMENT = "grigri-client-key"

_LINE = re.compile(
    r"""(?:(?P<options>(?:[^\s"]|"(?:[^"\\]|\\.)*")+)\s+)??
    (?P<kind>(?:ssh|ecdsa|sk)-[\w@.-]+)\s+(?P<data>[A-Za-z0-9+/]+=*)(?:\s+(?P<comment>.*))?""",
    re.VERBOSE,
)
_CURE = "give the line in a .pub file, like 'ssh-ed25519 AAAA… me@laptop'"


@frozen
class PublicKey:
    kind: str
    data: str  # base64
    comment: str = ""
    options: str = ""

    def __str__(self) -> str:
        return " ".join(filter(None, (self.options, self.kind, self.data, self.comment)))

    @property
    def bare(self) -> str:
        return f"{self.kind} {self.data}"

    @property
    def fingerprint(self) -> str:
        """As Juju shows it: MD5, in hex pairs."""
        return hashlib.md5(base64.b64decode(self.data), usedforsecurity=False).digest().hex(":")

    @property
    def summary(self) -> str:
        return f"{self.fingerprint} ({self.comment})" if self.comment else self.fingerprint

    @property
    def sha256(self) -> str:
        """As OpenSSH shows it."""
        digest = hashlib.sha256(base64.b64decode(self.data)).digest()
        return f"SHA256:{base64.b64encode(digest).decode().rstrip('=')}"

    @property
    def is_of_client(self) -> bool:
        """Whether it is one that this client or Juju's adds by itself, for its own user."""
        return self.comment in (CLIENT_COMMENT, "juju-client-key")

    def is_named(self, name: str) -> bool:
        return bool(name) and (
            name in (self.comment, self.sha256)
            or name.lower().removeprefix("md5:") == self.fingerprint
            or self.data in name.split()
        )


def parse_key(line: str) -> PublicKey:
    """A line that is no public key may be a secret, so a refusal never repeats much of it."""
    line = line.strip()
    if "PRIVATE KEY" in line:
        raise Invalid("that is a private key", cure=_CURE)
    if line.startswith("---- BEGIN SSH2 PUBLIC KEY"):
        cure = "give what 'ssh-keygen -i -f FILE' prints"
        raise Invalid("the key is in the SSH2 format that PuTTY saves", cure=cure)
    if len(line) > MAX_LINE:
        raise Invalid(f"a key is past the limit of {MAX_LINE} characters")
    if line.replace("\t", " ").isprintable() and (match := _LINE.fullmatch(line)):
        key = PublicKey(**match.groupdict(""))
        if _is_whole(key):
            return key
    raise Invalid(f"{quoted(line, 30)} is not an SSH public key", cure=_CURE)


def _is_whole(key: PublicKey) -> bool:
    """A key's data names its kind first and, but for a certificate's, is all counted strings."""
    try:
        data = base64.b64decode(key.data, validate=True)
    except ValueError:
        return False
    if data[4:].startswith(key.kind.encode()) and "-cert-" in key.kind:
        return True
    fields = []
    while len(data) >= (end := 4 + int.from_bytes(data[:4], "big")):
        fields.append(data[4:end])
        data = data[end:]
    return not data and len(fields) > 1 and fields[0] == key.kind.encode()


def parse_keys(text: str) -> list[PublicKey]:
    # It may be several files as they were saved, as from $(cat *.pub).
    lines = [x.encode(errors="replace").decode("utf-8-sig").strip() for x in text.splitlines()]
    return [parse_key(line) for line in lines if line and not line.startswith("#")]


def check_authorized_keys(text: str) -> None:
    """The limit is on the setting. The keys that clients add by themselves come on top."""
    if (count := len(parse_keys(text))) > MAX_KEYS:
        raise Invalid(f"{count} keys are past the limit of {MAX_KEYS}")


def parse_authorized_keys(text: str) -> list[str]:
    """The lines that a machine holds for this value of the model's `authorized-keys`."""
    return [
        str(PublicKey(key.kind, key.data, MARK + key.comment, key.options))
        for key in parse_keys(text)
    ]


def with_own_lines(content: str, own: Iterable[str]) -> str:
    """An authorized_keys file whose marked lines are `own`, and whose others are as they were."""
    kept = [line for line in content.removesuffix("\n").split("\n") if not _is_marked(line)]
    return "".join(f"{line}\n" for line in (*(kept if content else ()), *own))


def _is_marked(line: str) -> bool:
    match = _LINE.fullmatch(line.strip())
    return bool(match and not line.startswith("#") and (match["comment"] or "").startswith(MARK))
