"""Each kind of file that users bring reads the same however it was saved, or names the cause."""

import io
import json
import re
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from grigri.agent.unit.charm_deployer import unpack
from grigri.charms.bundles.reading import read_bundle
from grigri.charms.source import read_charm
from grigri.cli.commands.secrets import _read_pairs
from grigri.cli.flags.settings import (
    read_application_file,
    read_config_flags,
    read_pairs,
    read_settings_file,
)
from grigri.client.charms import charm_sources
from grigri.client.config.cloud_formats import parse_cloud
from grigri.client.config.clouds import ClientClouds, keyrings_in, read_entries
from grigri.clouds.settings import model_settings
from grigri.domain.charm import Option, ResourceNeed
from grigri.domain.config import parse_settings
from grigri.domain.errors import Invalid, NotFound
from grigri.domain.lxd_profile import read_profile
from grigri.domain.model_config import parse_model_config
from grigri.wire.applications import ChooseRuntime
from tests.support.charm_files import METADATA, write_folder, zipped
from tests.support.world import PLAIN

TEXT = "café 🚀"


def overlaid(path):
    (bundle := path.with_name("bundle.yaml")).write_text("applications: {web: {charm: web}}")
    return read_bundle(bundle, [path], pytest.fail)


def charm(path):
    if path.name in ("config.yaml", "actions.yaml"):
        path.with_name("metadata.yaml").write_text(METADATA)
    return read_charm(path.parent)


FILES = {
    "bundle.yaml": (
        f"applications:\n  web:\n    charm: web\n    options:\n      motd: {TEXT}\n",
        lambda path: read_bundle(path, [], pytest.fail),
    ),
    "overlay.yaml": (f"applications:\n  web:\n    options:\n      motd: {TEXT}\n", overlaid),
    "metadata.yaml": (f"name: a\nsummary: {TEXT}\nrequires:\n  db:\n    interface: sql\n", charm),
    "config.yaml": (f"options:\n  motd:\n    default: {TEXT}\n", charm),
    "actions.yaml": (f"greet:\n  params:\n    text:\n      default: {TEXT}\n", charm),
    "charmcraft.yaml": (f"name: a\nconfig:\n  options:\n    motd:\n      default: {TEXT}\n", charm),
    "settings.yaml": (
        f"web:\n  motd: {TEXT}\n  port: 80\n",
        lambda path: read_application_file(str(path), "web"),
    ),
    "params.yaml": (f"text: {TEXT}\nlevel: 9\n", lambda path: read_settings_file(str(path))),
    "secret.yaml": (f"password: {TEXT}\npin: '0123'\n", lambda path: _read_pairs(str(path))),
    "clouds.yaml": (
        f"clouds:\n  lab:\n    type: maas\n    description: {TEXT}\n    regions:\n      a: {{}}\n",
        lambda path: [parse_cloud(*each) for each in read_entries(path, "clouds").sections()],
    ),
    "credentials.yaml": (
        f"credentials:\n  lab:\n    me:\n      auth-type: userpass\n      password: {TEXT}\n",
        lambda path: vars(keyrings_in(read_entries(path, "credentials"))["lab"].credentials["me"]),
    ),
}
NESTED = [name for name, (text, _) in FILES.items() if "\n " in text]


def read(folder, name, data):
    (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
    return FILES[name][1](folder / name)


@pytest.mark.parametrize("name", FILES)
def test_a_file_reads_the_same_as_other_programs_save_it(tmp_path, name):
    text = FILES[name][0]
    expected = read(tmp_path, name, text)
    assert TEXT in repr(expected)
    for saved in (
        text.replace("\n", "\r\n").encode("utf-8-sig"),
        text.replace("\n", "\r\n").encode("utf-16"),
        text.replace("\n", "\r"),
        text.replace("\n", "  \n\n").rstrip(),
        f"---\n{text}...\n",
        json.dumps(yaml.safe_load(text)),
        json.dumps(yaml.safe_load(text), indent="\t").encode("utf-8-sig"),
    ):
        assert read(tmp_path, name, saved) == expected, saved


@pytest.mark.parametrize("name", FILES)
def test_a_file_that_was_damaged_on_its_way_is_refused_with_the_cause(tmp_path, name):
    text = FILES[name][0]
    damaged = {"UTF-8": text.encode("cp1252", "replace")}
    damaged["no-break"] = text.replace("  ", "\xa0\xa0") if name in NESTED else f"\xa0{text}"
    damaged["Markdown"] = f"```yaml\n{text}```\n"
    if name in NESTED:
        damaged["indent"] = re.sub("(?m)^ +", "", text)
    for cause, saved in damaged.items():
        with pytest.raises(Invalid, match=cause):
            read(tmp_path, name, saved)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("overlay.yaml", "applications:\n  web:\n    options:\n    port: 1\n", "lost its indent"),
        ("settings.yaml", "web:\n  port:\xa080\n", "no-break"),
        ("clouds.yaml", "clouds:\n  lab:\n  type: maas\n", "indent its type"),
        ("secret.yaml", '{"password": null}', "is null"),
    ],
)
def test_a_line_that_would_be_misread_is_refused(tmp_path, name, text, cause):
    with pytest.raises(Invalid, match=cause):
        read(tmp_path, name, text)


def test_text_that_only_looks_damaged_is_kept(tmp_path):
    text = "web:\ndb:\n  motd: \xa0a\xa0b\n"
    assert read(tmp_path, "settings.yaml", text) == {}
    assert read(tmp_path, "params.yaml", text)["db"] == {"motd": "\xa0a\xa0b"}
    escapes = {"a": "\\ud83d\\ude80 \\🚀"}
    assert read(tmp_path, "params.yaml", json.dumps(escapes)) == escapes


@pytest.fixture(params=["1.10", "1.1", "1234", "true", "010", "yes", "1e3", "1_000", "True"])
def unquoted(request):
    return request.param


def test_a_credential_keeps_its_text_when_another_is_changed(tmp_path, unquoted):
    entry = f"{{default-region: {unquoted}, me: {{auth-type: userpass, password: {unquoted}}}}}"
    (tmp_path / "credentials.yaml").write_text(f"credentials: {{lab: {entry}}}")
    clouds = ClientClouds(SimpleNamespace(folder=str(tmp_path)))
    clouds.change_keyring("other", lambda keyring: replace(keyring, default_region="a"))
    assert clouds.keyring("lab").default_region == unquoted
    assert clouds.credential("lab").attributes == {"password": unquoted}


def test_a_clouds_text_is_kept_and_its_switches_are_read(tmp_path, unquoted):
    switches = "skip-tls-verify: no, enable-os-upgrade: yes"
    entry = f"{{type: lxd, description: {unquoted}, config: {{project: {unquoted}, {switches}}}}}"
    (cloud,) = read(tmp_path, "clouds.yaml", f"clouds: {{lab: {entry}}}")
    assert cloud.description == unquoted
    assert parse_model_config(cloud.config, model_settings(), lambda _: None)["project"] == unquoted
    del cloud.config["project"]
    assert cloud.config == {"skip-tls-verify": False, "enable-os-upgrade": True}


def model_config(folder, text):
    (path := folder / "model.yaml").write_text(text)
    return parse_model_config(read_config_flags([str(path)]), model_settings(), lambda _: None)


def test_a_model_setting_keeps_its_text(tmp_path, unquoted):
    text = "{extra-info: X, a: 1.10, count: 3, test-mode: no, resource-tags: {a: X, b: true, c: }}"
    assert model_config(tmp_path, text.replace("X", unquoted)) == {
        "extra-info": unquoted,
        "a": "1.10",
        "count": 3,
        "test-mode": False,
        "resource-tags": f"a={unquoted} b=true c=",
    }


@pytest.mark.parametrize(
    "text",
    [
        "cloudinit-userdata: |\npostruncmd:\n- reboot\n",
        "cloudinit-userdata: |\npackage_upgrade: true\n",
        "cloudinit-userdata: |\n  packages: [jq]\npostruncmd:\n- reboot\n",
        "resource-tags:\nteam: web\n",
    ],
)
def test_a_model_setting_that_lost_its_indent_is_refused(tmp_path, text):
    with pytest.raises(Invalid, match="lost its indent"):
        model_config(tmp_path, text)


def test_an_empty_model_setting_may_come_before_any_known_one(tmp_path):
    text = "{cloudinit-userdata: '', vpc-id: a, resource-tags: , default-series: jammy}"
    assert model_config(tmp_path, text)["vpc-id"] == "a"


@pytest.mark.parametrize("value", ["x b=y", "[x]"])
def test_a_resource_tag_is_one_word(tmp_path, value):
    with pytest.raises(Invalid, match='the tag "a" is not one word'):
        model_config(tmp_path, f"resource-tags: {{a: {value}}}")


def test_a_charms_text_is_kept(tmp_path, unquoted):
    files = {
        "charmcraft.yaml": "{name: a, summary: X, config: {options: {b: {description: X}}}}",
        "lxd-profile.yaml": "{config: {user.a: X}, devices: {kvm: {type: unix-char, mode: 0660}}}",
    }
    write_folder(tmp_path, {name: text.replace("X", unquoted) for name, text in files.items()})
    meta = read_charm(tmp_path)
    profile = read_profile(meta.lxd_profile)
    assert meta.summary == meta.options["b"].description == profile.config["user.a"] == unquoted
    assert profile.devices["kvm"]["mode"] == "0660"


def test_a_string_option_must_be_quoted(tmp_path, unquoted):
    with pytest.raises(Invalid, match="quoted if it is in a YAML file"):
        parse_settings(
            {"a": Option("string")}, read(tmp_path, "settings.yaml", f"web: {{a: {unquoted}}}")
        )
    with pytest.raises(Invalid, match="quoted if it is in a YAML file"):
        read(tmp_path, "config.yaml", f"options: {{a: {{default: {unquoted}}}}}")


@pytest.mark.parametrize("name", ["shop.json", "shop.YML", "shop.yaml.txt", "./shop"])
def test_a_bundles_file_may_have_any_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    Path(name).write_text(json.dumps({"applications": {"web": {"charm": "web", "num_units": 2}}}))
    assert charm_sources.is_bundle(path := charm_sources.local_path(name))
    assert read_bundle(path, [], pytest.fail).applications["web"].num_units == 2


@pytest.mark.parametrize("latest", ["-1", -1])
def test_a_resource_of_minus_one_is_left_to_the_charm(latest):
    meta = replace(PLAIN, resources={"seed": ResourceNeed("file", "seed")})
    assert charm_sources._upload_resources(None, meta, {"seed": latest}, None) == {}
    with pytest.raises(NotFound, match='unrecognized resource "sead"'):
        charm_sources._upload_resources(None, meta, {"sead": latest}, None)


def test_a_value_from_a_file_has_its_exact_bytes(tmp_path):
    (tmp_path / "motd").write_bytes(data := "\ufeffé\r\n\r".encode())
    assert read_pairs([f"a=@{tmp_path}/motd"], from_files=True)["a"].encode() == data


def as_zip_saves(path, name):
    """zip writes a name's bytes as they are, and does not mark them as UTF-8."""
    data = zipped({"metadata.yaml": METADATA, "#" * len(name): "x"}).getvalue()
    path.write_bytes(data.replace(b"#" * len(name), name))
    return path


@pytest.mark.parametrize("name", ["src/café.txt", r"files/var-a\x2db.mount"])
def test_a_name_in_an_archive_reaches_the_machine(tmp_path, name):
    archive = as_zip_saves(tmp_path / "a.charm", name.encode())
    assert read_charm(archive).name == "demo"
    unpack(archive, tmp_path / "out")
    assert (tmp_path / "out" / name).read_text() == "x"


@pytest.mark.parametrize(
    ("name", "cause"), [(rb"hooks\install", "backslashes"), ("café".encode("cp437"), "not UTF-8")]
)
def test_an_archive_from_windows_is_refused_with_the_cause(tmp_path, name, cause):
    with pytest.raises(Invalid, match=cause):
        read_charm(as_zip_saves(tmp_path / "a.charm", name))


def test_a_bundles_charm_is_the_stores_whatever_lies_nearby(tmp_path, monkeypatch):
    monkeypatch.chdir(write_folder(tmp_path, {"web/metadata.yaml": METADATA}))
    monkeypatch.setattr(charm_sources, "download", lambda *_: charm_sources.Located(Path("store")))

    def prepare(name):
        text = f"applications: {{web: {{charm: '{name}'}}}}"
        reference = read(tmp_path, "bundle.yaml", text).applications["web"].charm
        return charm_sources.locate(None, reference, None, None, ChooseRuntime()).path

    assert prepare("web") == Path("store")
    assert prepare("./web") == prepare("local:web") == tmp_path / "web"


def test_output_is_utf8_whatever_the_locale(run, data, monkeypatch):
    data.mkdir()
    (data / "clouds.yaml").write_text(FILES["clouds.yaml"][0], "utf-8")
    monkeypatch.setattr("sys.stdout", io.TextIOWrapper(saved := io.BytesIO(), "ascii"))
    assert run("show-cloud", "lab", "--client").code == 0
    assert "café".encode() in saved.getvalue()
