import contextlib

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from grigri.charms.metadata import Description, parse_charm
from grigri.domain.bases import Base
from grigri.domain.charm import Action, Endpoint, Option, ResourceNeed, StorageNeed
from grigri.domain.errors import GrigriError, Invalid, Unsupported
from tests.support.charm_files import METADATA

FULL = {
    "metadata.yaml": METADATA
    + """
subordinate: true
assumes: [juju >= 3.1]
provides: {website: http}
requires:
  juju-info: {interface: juju-info, scope: container}
  db: {interface: mysql, limit: 1, optional: true}
peers: {ring: {interface: ring}}
extra-bindings: {admin: }
storage:
  data: {type: filesystem, location: /srv, minimum-size: 1.5G}
  disks: {type: block, multiple: {range: 0-}}
resources: {site: {filename: site.tar}}
""",
    "manifest.yaml": """
bases:
  - {name: ubuntu, channel: 24.10, architectures: [amd64]}
  - {name: ubuntu, channel: 22.04/stable, architectures: [aarch64]}
""",
    "config.yaml": "options: {ratio: {type: float, default: 1}, title: {description: Shown}}",
    "actions.yaml": """
backup: {params: {to: {type: string}}, required: [to], parallel: true}
ping:
""",
    "lxd-profile.yaml": "config: {security.nesting: 'true'}",
    "revision": "7\n",
    "version": "v1.2\n",
}


def parse(files):
    files = {"metadata.yaml": METADATA, **files}
    return parse_charm(Description.load(lambda name: files.get(name, "").encode()))


def test_a_version_that_bazaar_wrote_is_read_without_its_label():
    assert parse({"version": "revision-id: web-146\ndate: today\n"}).version == "web-146"


def test_endpoints_are_read_in_short_and_long_form():
    meta = parse(FULL)
    assert list(meta.endpoints.values()) == [
        Endpoint("website", "provider", "http"),
        Endpoint("juju-info", "requirer", "juju-info", "container"),
        Endpoint("db", "requirer", "mysql", limit=1, optional=True),
        Endpoint("ring", "peer", "ring"),
    ]
    assert (meta.subordinate, meta.extra_bindings) == (True, ("admin",))


def test_storage_and_resources_are_read():
    meta = parse(FULL)
    assert meta.storage == {
        "data": StorageNeed("filesystem", minimum_size_mib=1536, location="/srv"),
        "disks": StorageNeed("block", count_min=0, count_max=None),
    }
    assert meta.resources == {"site": ResourceNeed("file", "site.tar")}


def test_the_other_files_are_read():
    meta = parse(FULL)
    assert meta.bases == (Base("ubuntu", "24.10"), Base("ubuntu", "22.04"))
    assert meta.architectures == ("amd64", "arm64")
    assert meta.options == {"ratio": Option("float", 1.0), "title": Option("string", None, "Shown")}
    assert meta.lxd_profile == {"config": {"security.nesting": "true"}}
    assert (meta.revision, meta.version) == (7, "v1.2")


def test_an_action_becomes_a_json_schema():
    schema = {
        "type": "object",
        "title": "backup",
        "description": "No description",
        "properties": {"to": {"type": "string"}},
        "required": ["to"],
    }
    assert parse(FULL).actions["backup"] == Action("No description", schema, parallel=True)


def test_known_series_stand_in_for_a_manifest():
    meta = parse({"metadata.yaml": METADATA + "series: [quantal, jammy]"})
    assert (meta.bases, meta.architectures) == ((Base("ubuntu", "22.04"),), ())


@pytest.mark.parametrize(
    "line",
    ["containers: {a: {}}", "series: [kubernetes]", "assumes: [k8s-api]", "deployment: {a: b}"],
)
def test_a_kubernetes_charm_is_reported_as_not_supported(line):
    with pytest.raises(Unsupported, match="Kubernetes charms are not supported"):
        parse({"metadata.yaml": METADATA + line})


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("provides: [a]", "provides: expected a mapping, got a list"),
        ("provides: {a: {}}", "provides.a: interface is missing"),
        ("provides: {a: x}\nrequires: {a: x}", "declared twice"),
        ("provides: {../a: x}", "invalid endpoint name"),
        ("provides: {a: juju-info}", '"juju-info" is a reserved name'),
        ("requires: {a: {interface: x, scope: local}}", "use global, container"),
        ("requires: {a: {interface: x, limit: many}}", "limit: expected a whole number"),
        ("subordinate: true", "scope: container"),
        ("peers: {a: x}\nextra-bindings: {a: }", "also the name of an endpoint"),
        ("storage: {a: {type: block, multiple: {range: 3-1}}}", "invalid range"),
        ("resources: {a: {filename: ../x}}", "is a path"),
        ("series: [quantal]", "unknown series"),
    ],
)
def test_bad_metadata_is_refused_with_its_place(line, message):
    with pytest.raises(Invalid, match=f"^metadata.yaml: .*{message}"):
        parse({"metadata.yaml": METADATA + line})


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("metadata.yaml", "", "name is missing"),
        ("metadata.yaml", "name: My_Charm", "invalid charm name"),
        ("config.yaml", "port: {type: int}", "options is missing"),
        ("config.yaml", "options: {a: {type: list}}", 'a.type: unknown value "list"'),
        ("config.yaml", "options: {a: {type: int, default: x}}", "a.default: .*expected int"),
        ("actions.yaml", "Bad_Name:", "invalid action name"),
        ("actions.yaml", "a: {params: {p: {$ref: 'file:///x'}}}", "not allowed"),
        ("manifest.yaml", "bases: [{name: ubuntu}]", r"bases\[0\]: invalid base"),
        ("revision", "-1", "expected a whole number"),
    ],
)
def test_a_bad_file_is_named_in_the_error(name, text, message):
    with pytest.raises(Invalid, match=f"^{name}: .*{message}"):
        parse({name: text})


def places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


@given(st.data(), st.sampled_from([None, True, -1, 0.5, "", "x", [], [[]], {}, {"x": [1]}]))
@pytest.mark.slow
def test_a_wrong_value_anywhere_never_ends_in_a_traceback(data, wrong):
    documents = {name: yaml.safe_load(text) for name, text in FULL.items() if "." in name}
    everywhere = list(places(documents))
    parent, key = everywhere[data.draw(st.integers(0, len(everywhere) - 1))]
    parent[key] = wrong
    with contextlib.suppress(GrigriError):
        assert parse({name: yaml.safe_dump(each) for name, each in documents.items()}).name
