"""Turns a fuzzer's bytes into choices, so that any bytes are an input that is worth trying.

The same bytes always make the same choices. Past their end every choice is the first on offer,
which is the plainest, so a short input is a tame one and every input is finite.
"""

import copy

AWKWARD_TEXTS = (
    *("", " ", "\n", "\r\n", "\t", "\0", "\x1b[2J", "\x85", "\u2028", "\ufeff", "\udc80"),
    *("é", "ß", "İ", "\u017f", "٣", "²", "🧗", "-", "--", "/", ":", ",", "=", ".", "..", "@", "~/"),
    *("*", "%", "%s", "{}", "[", "(", "\\", "'", '"', "$(x)", "#", "0", "1", "-1", "007"),
    *(
        "1e999",
        "nan",
        "inf",
        "true",
        "null",
        "a." * 2000 + "a=b",
        "9" * 10,
        "9" * 19,
        "9" * 5000,
        "a" * 300,
    ),
    "".join(f"{n * n:x}" for n in range(2500)),  # long even when it is compressed
)
AWKWARD_INTEGERS = (-1, 65536, 2**31, 2**53, 2**63 - 1, 2**63, -(2**63), -(2**63) - 1, 10**400)
AWKWARD_FLOATS = (-0.0, 1e-320, 1e12, 1e18, 1e308, -1e308, float("inf"), float("nan"))
_DEPTHS = (3, 30, 60, 70, 250, 450)
_YAML_SYNTAX = ("&a ", "*a", "<<: ", "!!binary ", "!x ", "\n---\n", "? ", "- ", ": ", "|\n", ">")


class Choices:
    def __init__(self, data):
        self._data = iter(data)

    def below(self, count):
        number = next(self._data, 0)
        return (number + 256 * next(self._data, 0) if count > 256 else number) % count

    def one_in(self, count):
        return self.below(count) == count - 1

    def pick(self, options):
        return options[self.below(len(options))]

    def several(self, make, at_most=3):
        return [make() for _ in range((1 + self.below(at_most + 1)) % (at_most + 1))]

    def text(self, words):
        """Mostly one of the words; else pieces of them, awkward text and raw bytes in a row."""
        if not self.one_in(5):
            return self.pick(words)
        return self.jumble(words)

    def jumble(self, words):
        return "".join(self.several(lambda: self._piece(words), 5))

    def integer(self):
        return self.pick(AWKWARD_INTEGERS) if self.one_in(5) else self.below(5)

    def number(self):
        return self.pick(AWKWARD_FLOATS) if self.one_in(3) else self.integer()

    def value(self, words):
        """Anything that JSON or YAML can say."""
        match self.below(12):
            case 5 | 6:
                return self.number()
            case 7:
                return self.pick((None, True, False))
            case 8:
                return self.several(lambda: self.value(words))
            case 9 | 10:
                return dict(self.several(lambda: (self.text(words), self.value(words))))
            case 11:
                return self._nest(self.pick(words))
        return self.text(words)

    def changed(self, document, words):
        """A copy of a document, with a few of its parts replaced, renamed, added or removed."""
        holder = [copy.deepcopy(document)]
        for _ in range(self.below(4)):
            parent, key = self.pick(list(_places(holder)))
            match self.below(6) if parent is not holder else 0:
                case 3:
                    del parent[key]
                case 4 if isinstance(parent, dict):
                    parent[self.text(words)] = parent.pop(key)
                case 5 if isinstance(parent, dict):
                    parent[self.text(words)] = self.value(words)
                case _:
                    parent[key] = self.value(words)
        return holder[0]

    def damaged(self, text):
        """Sometimes with a stretch of it overwritten."""
        while self.one_in(6):
            start = self.below(len(text) + 1)
            text = text[:start] + self._piece(_YAML_SYNTAX) + text[start + self.below(8) :]
        return text

    def _piece(self, words):
        match self.below(8):
            case 4 | 5:
                return self.pick(AWKWARD_TEXTS)
            case 6:
                return self.pick(words)[: self.below(12)]
            case 7:
                raw = bytes(self.several(lambda: self.below(256), 6))
                return raw.decode(errors="surrogateescape")
        return self.pick(words)

    def _nest(self, value):
        key = self.pick((None, "a", "properties"))
        for _ in range(self.pick(_DEPTHS)):
            value = {key: value} if key else [value]
        return value


def _places(parent, depth=8):
    for key in list(parent) if isinstance(parent, dict) else range(len(parent)):
        yield parent, key
        if depth and isinstance(parent[key], dict | list):
            yield from _places(parent[key], depth - 1)


def words_in(document):
    """Every key and text of a document, in order."""
    parts = ((key, parent[key]) for parent, key in _places([document]))
    return list(dict.fromkeys(each for part in parts for each in part if isinstance(each, str)))
