import zipfile

import pytest

from grigri.charms.bundles.reading import read_bundle
from grigri.domain.bundles.bundle import EVERYONE, Bundle, BundleApplication, BundleMachine
from grigri.domain.errors import GrigriError

BASE = """\
applications:
  web: {charm: ./web, num_units: 1, options: {a: 1, b: 2}, bindings: {db: inner, www: outer}}
  db: {charm: mysql, base: ubuntu@22.04, options: {a: 1}}
  cache: {charm: redis}
machines: {0: , 1: }
relations: [[web, db], ["cache:kv", web]]
"""


@pytest.fixture
def warnings():
    return []


@pytest.fixture
def read(tmp_path, warnings):
    """Read a bundle, with overlays that lie in another folder."""

    def read(text, *overlays, encoding="utf-8"):
        (tmp_path / "bundle.yaml").write_bytes(text.encode(encoding))
        (tmp_path / "site").mkdir(exist_ok=True)
        paths = [tmp_path / f"site/{number}.yaml" for number in range(len(overlays))]
        for path, overlay in zip(paths, overlays, strict=True):
            path.write_text(overlay)
        return read_bundle(tmp_path / "bundle.yaml", paths, warnings.append)

    return read


def test_a_bundle_as_people_write_them(read, tmp_path, warnings):
    bundle = read("""
    comment: [anything]
    local_overlay_enabled: true
    variables: {origin: &origin distro, common: &common {num_units: "2", expose: yes}}
    series: jammy
    machines: {0: , "1": {series: noble, constraints: mem=4G}}
    services:
      web:
        <<: *common
        charm: ../web.charm
        to: [0, "lxc:1"]
        options: {origin: *origin}
        annotations: {gui-x: 300}
        resources: {site: ./site.tar, theme: 4}
      db: {charm: "cs:trusty/mysql-38", channel: 8.0, num_units: 0}
      ntp: {charm: ntp}
    relations:
    - - web:db
      - db
    """)
    web = BundleApplication(
        str(tmp_path.parent / "web.charm"),
        num_units=2,
        to=("0", "lxc:1"),
        options={"origin": "distro"},
        annotations={"gui-x": "300"},
        resources={"site": str(tmp_path / "site.tar"), "theme": "4"},
        exposed={"": EVERYONE},
    )
    db = BundleApplication("cs:trusty/mysql-38", channel="8.0")
    assert bundle == Bundle(
        {"web": web, "db": db, "ntp": BundleApplication("ntp")},
        {"0": BundleMachine(), "1": BundleMachine("ubuntu@24.04", "mem=4G")},
        (("web:db", "db"),),
        default_base="ubuntu@22.04",
    )
    assert not warnings


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_bundle_saved_on_windows_reads_the_same(read, encoding):
    assert read(BASE.replace("\n", "\r\n"), encoding=encoding) == read(BASE)


def test_overlays_merge_by_jujus_rules(read):
    overlay = """
    applications:
      web: {num_units: 3, options: {b: , c: 3}, bindings: {www: }}
      db: {series: noble, options: }
      cache:
    machines: {5: }
    relations: [[web, web2]]
    """
    bundle = read(BASE, overlay, "applications: {web2: {charm: web}, web: {num_units: 2}}")
    web, db, _ = bundle.applications.values()
    assert (web.num_units, web.options) == (2, {"a": 1, "c": 3})
    assert web.bindings == {"db": "inner"}
    assert (db.charm, db.base, db.options) == ("mysql", "ubuntu@24.04", {})
    assert list(bundle.machines) == ["5"]
    assert bundle.relations == (("web", "db"), ("web", "web2"))


@pytest.mark.parametrize(
    ("entry", "field", "value"),
    [
        ("channel: 1.30", "channel", "1.30"),
        ("annotations: {a: 010, b: Yes, c: }", "annotations", {"a": "010", "b": "Yes", "c": ""}),
        ("bindings: {db: 1e3}", "bindings", {"db": "1e3"}),
        ("options: {a: 1.30, b: no}", "options", {"a": 1.3, "b": False}),
        ("resources: {site: -1, theme: 2}", "resources", {"theme": "2"}),
        ("revision: -1", "revision", None),
        ("expose: y", "exposed", {"": EVERYONE}),
        ("trust: N", "cleared", ("trust",)),
        ("options: {trust: true}", "trust", True),
        ("scale: 2, num_units: 0", "num_units", 2),
    ],
)
def test_a_field_means_what_it_does_to_juju(read, entry, field, value):
    web = read(f"applications: {{web: {{charm: web, {entry}}}}}").applications["web"]
    assert getattr(web, field) == value


OFFER = "offers: {o: {endpoints: [www], acl: {ann: admin}}}"


@pytest.mark.parametrize(
    ("before", "overlay", "after"),
    [
        ("options: {a: 1}", "", "options: {a: 1}"),
        ("options: {a: 1}", "options: {}", "options: {a: 1}"),
        ("options: {a: 1}", "options: ", ""),
        ("options: {a: 1}", "options: {a: ''}", "options: {a: ''}"),
        ("options: {a: 1}", "charm: other, options: {a: }", "charm: other"),
        ("", "options: {a: }", ""),
        ("resources: {a: 1, b: 2}", "resources: {a: -1, b: }", ""),
        ("num_units: 2, to: [new]", "num_units: , to: []", ""),
        ("exposed-endpoints: {www: {}}", "exposed-endpoints: {www: {}}", "exposed-endpoints: "),
        ("exposed-endpoints: {www: {}}", "expose: n", "expose: false"),
        (OFFER, "offers: {o: {endpoints: [db]}}", "offers: {o: {endpoints: [db]}}"),
        (OFFER, "offers: {o: }", ""),
    ],
)
def test_an_overlays_entry_merges_as_in_juju(read, before, overlay, after):
    whole = "applications: {web: {<<: {charm: web}, %s}}"
    assert read(whole % before, f"applications: {{web: {{{overlay}}}}}") == read(whole % after)


def test_an_overlays_resource_is_beside_it_or_the_bundle_but_not_both(read, tmp_path):
    overlay = "applications: {web: {resources: {site: site.tar}}}"
    (tmp_path / "site.tar").touch()
    assert read(BASE, overlay).applications["web"].resources == {"site": f"{tmp_path}/site.tar"}
    (tmp_path / "site/site.tar").touch()
    with pytest.raises(GrigriError, match="beside both"):
        read(BASE, overlay)


def test_a_bundle_need_be_whole_only_once_it_is_merged(read):
    text = "applications: {web: , db: {options: {key: include-file://gone}}}\n---\n"
    bundle = read(text, "applications: {web: {charm: web}, db: {charm: db, options: {key: k}}}")
    assert bundle.applications["db"].options == {"key": "k"}


def test_paths_are_relative_to_the_file_that_names_them(read, tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "motd").write_bytes(b"bundle's\r\n")
    (tmp_path / "site/motd").write_bytes(b"\xff")
    bundle = read(
        "applications: {web: {charm: ./web, options: {a: include-file://motd}}}",
        "applications: {web: {options: {b: include-base64://motd}}, db: {charm: ./db}}",
    )
    web, db = bundle.applications.values()
    assert web.options == {"a": "bundle's\r\n", "b": "/w=="}
    assert (web.charm, db.charm) == (str(tmp_path / "web"), str(tmp_path / "site/db"))


def test_an_archive_can_include_only_what_it_holds(tmp_path):
    def read(entry):
        with zipfile.ZipFile(tmp_path / "shop.bundle", "w") as archive:
            archive.writestr("bundle.yaml", f"applications: {{web: {{charm: web, {entry}}}}}")
            archive.writestr("motd", "inside")
        return read_bundle(tmp_path / "shop.bundle", [], pytest.fail).applications["web"]

    (tmp_path / "private").write_text("outside")
    assert read("options: {a: include-file://./motd}").options == {"a": "inside"}
    with pytest.raises(GrigriError, match="not found"):
        read(f"options: {{a: include-file://{tmp_path}/private}}")
    with pytest.raises(GrigriError, match="cannot name the path"):
        read("resources: {a: private}")


@pytest.mark.parametrize(
    ("entry", "meant"),
    [
        ("num-units: 2", "num_units"),
        ("exposed: false", "expose"),
        ("trusted: false", "trust"),
        ("config: {a: 1}", "options"),
        ("exposed-endpoints: {www: {expose-to-cidr: [10.0.0.0/8]}}", "expose-to-cidrs"),
        ("offers: {o: {endpoints: [www], acls: {ann: read}}}", "acl"),
    ],
)
def test_a_misspelt_key_is_refused(read, entry, meant):
    with pytest.raises(GrigriError, match=f"unknown key .*{meant}"):
        read(f"applications: {{web: {{charm: web, {entry}}}}}")


def test_a_misspelt_section_is_refused_unless_it_may_hold_anchors(read, warnings):
    with pytest.raises(GrigriError, match='unknown key "relation"; write "relations"'):
        read("relation: [[web, db]]\napplications: {web: {charm: web}}")
    read("application: &a {charm: web, colour: red}\napplications: {web: *a}")
    assert warnings == [
        'the key "application" is ignored; did you mean "applications"?',
        'application "web": the key "colour" is ignored',
    ]


def test_an_overlay_ends_exposure_and_adds_to_an_offer(read):
    entry = "exposed-endpoints: {www: {}}, offers: {o: {endpoints: [www], acl: {ann: admin}}}"
    overlay = "applications: {web: {expose: false, offers: {o: {acl: {bob: read}}}}}"
    web = read(f"applications: {{web: {{charm: web, {entry}}}}}", overlay).applications["web"]
    assert (web.exposed, web.cleared) == ({}, ("expose",))
    assert (web.offers, web.acls) == ({"o": ("www",)}, {"o": {"ann": "admin", "bob": "read"}})


def test_an_empty_overlay_changes_nothing_and_is_warned_of(read, warnings, tmp_path):
    assert read(BASE, "# to do\n") == read(BASE)
    assert warnings == [f'"{tmp_path}/site/0.yaml" is empty']


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no applications"),
        ("```yaml\napplications:\n```", "remove the ``` lines"),
        ("series:\xa0jammy\napplications:\n", "no-break spaces"),
        ("- web", "expected a mapping, got a list"),
        ("bundle: kubernetes", "Kubernetes"),
        ("applications: {a: {charm: a, scale: 1, num_units: 2}}", 'both "scale" and "num_units"'),
        ("applications: {a: {charm: a, num_units: 10001}}", "past the limit of 10000"),
        ("applications: {a: {charm: a, to: [lxd: 0]}}", "expected a list of placements"),
        ("applications: {a: , b: {charm: b, num_units: -1}}\nrelations: [[a]]", "3 faults"),
    ],
)
def test_a_bad_bundle_is_refused_with_its_cause(read, text, cause):
    with pytest.raises(GrigriError, match=cause):
        read(text)


def test_a_cause_that_several_share_is_listed_once(read):
    with pytest.raises(GrigriError) as raised:
        read("applications: {a: {num_units: 1}, b: {charm: b, to: [[0]]}, c: {num_units: 1}}")
    assert str(raised.value).startswith('2 faults: (1) applications "a", "c": it names no charm')
    assert '(2) application "b": ' in str(raised.value)


@pytest.mark.parametrize(
    "stray",
    ["num_units: 2", "options: {a: 1}", "db:\n    charm: db", "---\nweb:\n  options: {a: 1}"],
)
def test_what_fell_out_of_the_applications_is_refused(read, stray):
    with pytest.raises(GrigriError, match='is outside "applications"; indent it'):
        read(f"x: &x 1\napplications:\n  web:\n    charm: web\n{stray}\n")


def test_a_key_at_the_top_may_hold_anchors_whatever_its_name(read, warnings):
    text = """
    options: &options {a: 1}
    common: {charm: &charm web}
    applications: {web: {charm: *charm, options: *options}}
    """
    assert read(text) == read("applications: {web: {charm: web, options: {a: 1}}}")
    assert warnings == []


@pytest.mark.parametrize(
    "text",
    [
        "{series: S, default-base: ubuntu@22.04/stable, applications: {a: {charm: a}}}",
        "applications: {a: {charm: a, series: S, base: ubuntu@22.04}}",
        "{machines: {0: {series: S, base: ubuntu@22.04}}, applications: {a: {charm: a, to: [0]}}}",
    ],
)
def test_a_series_and_a_base_must_agree(read, text):
    assert read(text.replace("S", "jammy")).base_of("a") == "ubuntu@22.04"
    with pytest.raises(GrigriError, match='its series "focal" is not its'):
        read(text.replace("S", "focal"))
