"""Request bodies from the API's own JSON Schemas, filled with names that the controller knows."""

from tests.fuzzing.fleet import OWN_SECRET

_APPLICATIONS = ("db", "web", "plain", "sidecar")
_SETTINGS = (
    *("size", "note", "1", "true", "5m", "logging-config", "update-status-hook-interval"),
    *("cloudinit-userdata", "postruncmd: [ls]", "default-base", "ubuntu@22.04", "resource-tags"),
    *(
        "a=b",
        "http-proxy",
        "egress-subnets",
        "10.0.0.0/8",
        "max-status-history-age",
        "default-space",
    ),
)
# By a part of a field's name. The first that fits is taken.
_WORDS = {
    "unit": ("db/0", "db/0", "web/0", "plain/0", "db/leader"),
    "application": _APPLICATIONS,
    "first": ("web", "plain", "web:data"),
    "second": ("db", "sidecar", "default.db"),
    "machine": ("0", "1", "0/lxd/0"),
    "endpoint": ("sql", "db", "web", "ring", "db:sql"),
    "constraints": ("", "mem=1G", "cores=2 zones=a", "spaces=alpha"),
    "base": ("ubuntu@24.04", "ubuntu", "24.04"),
    "placement": ("lxd:0", "lxd", "kvm:1", "zone=a", "ssh:me@host"),
    "secret": ("token", OWN_SECRET),
    "content": ("key", "dmFsdWU="),
    "action": ("backup",),
    "values": _SETTINGS,
    "config": _SETTINGS,
    "reset": _SETTINGS,
    "subnets": ("10.0.0.0/16", "10.1.0.0/24", "::/0"),
    "cidrs": ("10.0.0.0/16", "::/0"),
    "addresses": ("10.0.0.1/16",),
    "spaces": ("alpha",),
    "bindings": ("sql", "", "alpha"),
    "storage": ("data", "data/0", "1G", "rootfs,2"),
    "directives": ("data", "1G", "rootfs,2"),
    "url": ("admin/default.db", "default.db"),
    "owner": ("db", "db/0", "web/0", "admin"),
    "ids": ("data/0",),
    "provider": ("loop", "tmpfs", "rootfs"),
    "entity": ("db/0", "db", "0", "unit-db-0"),
}
_NAMES = (*_APPLICATIONS, "new", "db/0", "0", "alpha", "shop", "admin", "lxd:0", "simulated")


class Bodies:
    def __init__(self, description, values_by_column):
        self._schemas = description["components"]["schemas"]
        self._stored = values_by_column | {"charm": values_by_column["digest"]}
        self.words = [*_NAMES, *(word for each in self._stored.values() for word in each[:4])]

    def make(self, choices, schema, field=""):
        """A value that fits the schema."""
        if "$ref" in schema:
            return self.make(choices, self._schemas[schema["$ref"].rpartition("/")[2]], field)
        if "anyOf" in schema:
            return self.make(choices, choices.pick(schema["anyOf"]), field)
        if "enum" in schema:
            return choices.pick(schema["enum"])
        match schema.get("type"):
            case "object":
                return self._object(choices, schema, field)
            case "array" if "prefixItems" in schema:
                return [self.make(choices, each, field) for each in schema["prefixItems"]]
            case "array":
                return choices.several(
                    lambda: self.make(choices, schema.get("items", {}), field), 2
                )
            case "string":
                return choices.text(self._words_for(choices, field))
            case "integer":
                return choices.integer()
            case "number":
                return choices.number()
            case "boolean":
                return choices.one_in(2)
            case "null":
                return None
        return choices.value(self._words_for(choices, field))

    def _object(self, choices, schema, field):
        if "properties" in schema:
            return {
                name: self.make(choices, part, name)
                for name, part in schema["properties"].items()
                if name in schema.get("required", ()) or choices.one_in(3)
            }

        def entry():
            numbered = field.endswith("_data") and not choices.one_in(4)
            key = choices.integer() if numbered else self.make(choices, {"type": "string"}, field)
            return str(key), self.make(choices, schema.get("additionalProperties", {}), field)

        return dict(choices.several(entry, 2))

    def _words_for(self, choices, field):
        if choices.one_in(12):
            return self.words
        listed = next((words for part, words in _WORDS.items() if part in field), None)
        if field in ("charm", "digest", "token", "id"):
            listed = self._stored.get(field)
        return listed or _NAMES
