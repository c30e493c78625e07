"""YAML as Juju writes it: keys in order, long lines whole, many-line text as a block."""

import re

import yaml

_TEXT = "tag:yaml.org,2002:str"
# Text to PyYAML, and yet a boolean or a number to Juju's reader or to ours.
_TYPED_ELSEWHERE = re.compile(r"[yYnN]|[-+]?(?:0o[0-7_]+|\.[0-9_]+|[0-9._]+[eE][-+]?[0-9_]+)")


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        looks_typed = self.resolve(yaml.ScalarNode, text, (True, False)) != _TEXT  # type: ignore[no-untyped-call]
        looks_typed = looks_typed or _TYPED_ELSEWHERE.fullmatch(text)
        if looks_typed or not text.replace("\n", "").isprintable():
            return self.represent_scalar(_TEXT, text, style='"')
        return self.represent_scalar(_TEXT, text, style="|" if "\n" in text else None)

    def write_double_quoted(self, text: str, split: bool = True) -> None:
        # PyYAML would pass invisible characters, such as those that reverse a line, as they are.
        self.allow_unicode = all(c.isprintable() or c.isascii() for c in text)
        super().write_double_quoted(text, split)
        self.allow_unicode = True


_Dumper.add_representer(str, _Dumper.represent_text)


def to_yaml(document: object) -> str:
    text = yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1 << 30)
    return text.removesuffix("...\n") if text.endswith("\n...\n") else text
