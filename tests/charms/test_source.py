import pytest

from grigri.charms.source import read_charm
from grigri.domain.errors import Invalid, NotFound
from tests.support.charm_files import METADATA, write_folder, zipped


def test_a_single_charmcraft_yaml_describes_the_whole_charm(tmp_path):
    text = METADATA + "provides: {web: http}\nconfig: {options: {a: {}}}\nactions: {ping: {}}"
    meta = read_charm(write_folder(tmp_path, {"charmcraft.yaml": text}))
    assert [*meta.endpoints, *meta.options, *meta.actions] == ["web", "a", "ping"]


@pytest.mark.parametrize(
    ("text", "bases", "architectures"),
    [
        ("", [], ()),
        ("base: ubuntu@24.04\nplatforms: {amd64: , arm64: }", ["24.04"], ("amd64", "arm64")),
        ("base: ubuntu@24.04\nplatforms: {x: {build-on: amd64, build-for: all}}", ["24.04"], ()),
        (
            "platforms:\n  ubuntu@22.04:s390x:\n  noble: {build-for: ['ubuntu@24.04:s390x']}",
            ["22.04", "24.04"],
            ("s390x",),
        ),
        ("bases: [{name: ubuntu, channel: 20.04}]", ["20.04"], ()),
        (
            "bases:\n- build-on: [{name: ubuntu, channel: '22.04'}]\n"
            "  run-on: [{name: ubuntu, channel: '20.04', architectures: [arm64]}]",
            ["20.04"],
            ("arm64",),
        ),
    ],
)
def test_bases_are_read_in_every_spelling(tmp_path, text, bases, architectures):
    meta = read_charm(write_folder(tmp_path, {"metadata.yaml": METADATA, "charmcraft.yaml": text}))
    assert ([base.channel for base in meta.bases], meta.architectures) == (bases, architectures)


def test_an_archive_and_its_unpacked_folder_read_alike(tmp_path):
    files = {
        "metadata.yaml": METADATA,
        "manifest.yaml": "bases: [{name: ubuntu, channel: '22.04'}]",
        "dispatch": "",
        "venv/lib/python3.10/site-packages/ops.py": "",
    }
    (tmp_path / "demo.charm").write_bytes(zipped(files).getvalue())
    unpacked = read_charm(write_folder(tmp_path / "demo", files))
    assert unpacked == read_charm(tmp_path / "demo.charm")
    assert unpacked.python == "3.10"


def test_a_missing_path_is_not_found(tmp_path):
    with pytest.raises(NotFound, match="no charm was found"):
        read_charm(tmp_path / "absent")


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"README.md": ""}, "no metadata.yaml or charmcraft.yaml"),
        ({"charmcraft.yaml": ""}, "^charmcraft.yaml: the file is empty"),
        ({"charmcraft.yaml": "type: bundle"}, "not charm"),
        ({"charmcraft.yaml": "summary: x"}, "^charmcraft.yaml: name is missing"),
        ({"charmcraft.yaml": METADATA + "platforms: {amd64: }"}, "no base is named"),
        ({"charmcraft.yaml": METADATA + "config: {options: 5}"}, "config.options: expected"),
    ],
)
def test_a_folder_that_is_no_charm_is_refused(tmp_path, files, message):
    with pytest.raises(Invalid, match=message):
        read_charm(write_folder(tmp_path, files))
