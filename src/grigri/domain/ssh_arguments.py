"""The command lines of ssh and scp, read far enough to tell options from the rest."""

import getopt
from collections.abc import Sequence

from grigri.domain.errors import Invalid

Options = list[tuple[str, str]]

_LETTERS = {
    "ssh": "1246AB:CD:E:F:GI:J:KL:MNO:P:Q:R:S:TVW:XYab:c:e:fgi:kl:m:no:p:qstvw:xy",
    "scp": "12346ABCD:F:J:OP:RS:TX:c:i:l:o:pqrsv",
}


def split_ssh(words: Sequence[str]) -> tuple[Options, list[str]]:
    """The options that lead, and the words from the first that is none."""
    try:
        return getopt.getopt(list(words), _LETTERS["ssh"])
    except getopt.GetoptError as error:
        raise Invalid(f"ssh: {error}", cure="put grigri's own options before the target") from None


def split_scp(words: Sequence[str]) -> tuple[Options, list[str]]:
    """Options, wherever they stand, and paths."""
    try:
        return getopt.gnu_getopt(list(words), _LETTERS["scp"])
    except getopt.GetoptError as error:
        raise Invalid(f"scp: {error}", cure="put grigri's own options before --") from None


def joined(program: str, options: Options) -> list[str]:
    return [
        word
        for flag, value in options
        for word in ((flag, value) if f"{flag[1]}:" in _LETTERS[program] else (flag,))
    ]


def split_user(target: str) -> tuple[str, str]:
    """The user, which may be empty, and the rest of "[user@]target"."""
    user, _, rest = target.rpartition("@")
    return user, rest


def remote_path(word: str) -> tuple[str, str] | None:
    """The target and path of "[user@]target:path". As a target may hold a slash, a file with a
    colon in its name is told apart by starting with "." or "/".
    """
    target, colon, path = word.partition(":")
    return (target, path) if colon and target and not target.startswith((".", "/")) else None
