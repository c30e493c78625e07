"""YAML spelled as Juju spells it, since shell hooks pick it apart with grep and sed."""

import re

import yaml

from grigri.agent.tools.formats import Fields, Timestamp
from grigri.domain.names import natural_order

_TEXT = "tag:yaml.org,2002:str"
# Go's YAML reads these as other than text, though Python's does not.
_ALSO_QUOTED = r"[yYnN]|[-+]?0o[0-7]+|[-+]?[0-9]+|[-+]?[0-9]*(\.[0-9]+)?[eE][-+][0-9]+"


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_str(self, data: str) -> yaml.ScalarNode:
        if "\n" in data:
            return self.represent_scalar(_TEXT, data, "|")
        tag = self.resolve(yaml.ScalarNode, data, (True, False))  # type: ignore[no-untyped-call]
        is_plain = tag == _TEXT and not re.fullmatch(_ALSO_QUOTED, data)
        return self.represent_scalar(_TEXT, data, None if is_plain else '"')

    def represent_timestamp(self, data: Timestamp) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:timestamp", str(data))

    def represent_pairs(self, data: dict[str, object]) -> yaml.MappingNode:
        keys = data if isinstance(data, Fields) else sorted(data, key=natural_order)
        return self.represent_mapping("tag:yaml.org,2002:map", [(key, data[key]) for key in keys])


_Dumper.add_representer(str, _Dumper.represent_str)
_Dumper.add_representer(Timestamp, _Dumper.represent_timestamp)
_Dumper.add_representer(dict, _Dumper.represent_pairs)
_Dumper.add_representer(Fields, _Dumper.represent_pairs)


def as_yaml(value: object) -> str:
    text = yaml.dump(value, Dumper=_Dumper, allow_unicode=True, width=1 << 30)
    return text.removesuffix("...\n") if text.endswith("\n...\n") else text
