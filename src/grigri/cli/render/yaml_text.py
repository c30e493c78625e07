"""YAML as Juju writes it: keys in order, long lines whole, many-line text as a block."""

import yaml

from grigri.charms.yaml_scalars import TAG, needs_quotes

_TEXT = TAG + "str"


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        looks_typed = self.resolve(yaml.ScalarNode, text, (True, False)) != _TEXT  # type: ignore[no-untyped-call]
        if looks_typed or needs_quotes(text) or not text.replace("\n", "").isprintable():
            return self.represent_scalar(_TEXT, text, style='"')
        return self.represent_scalar(_TEXT, text, style="|" if "\n" in text else None)

    def check_simple_key(self) -> bool:
        # PyYAML would write the empty key of a default binding on two lines, after a "?".
        return getattr(self.event, "value", None) == "" or super().check_simple_key()

    def write_double_quoted(self, text: str, split: bool = True) -> None:
        # PyYAML would pass invisible characters, such as those that reverse a line, as they are.
        self.allow_unicode = all(c.isprintable() or c.isascii() for c in text)
        super().write_double_quoted(text, split)
        self.allow_unicode = True


_Dumper.add_representer(str, _Dumper.represent_text)


def to_yaml(document: object) -> str:
    text = yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1 << 30)
    return text.removesuffix("...\n") if text.endswith("\n...\n") else text
