"""Override scripts, run for real in the sandbox."""

from pathlib import Path

import pytest
import yaml

from grigri.charms.build import pack
from grigri.domain.errors import GrigriError
from tests.support.charm_files import METADATA, contents, modes, write_folder
from tests.support.sandboxes import require_sandboxes


@pytest.fixture
def warnings():
    return []


@pytest.fixture
def packed(tmp_path, warnings):
    def packed(parts, files=()):
        project = {"charmcraft.yaml": METADATA + yaml.safe_dump({"parts": parts}), **dict(files)}
        folder = write_folder(tmp_path / "charm", project)
        return pack(folder, output=tmp_path, cache=tmp_path, progress=id, warn=warnings.append)[0]

    require_sandboxes()
    return packed


def test_each_step_runs_its_script_around_the_default(packed):
    part = {
        "plugin": "dump",
        "source": "files",
        "organize": {"log": "steps"},
        "prime": ["-unwanted"],
        "override-pull": "craftctl default; echo $CRAFT_STEP_NAME >> log",
        "override-build": "echo $CRAFT_STEP_NAME >> log; craftctl default",
        "override-stage": "craftctl default\necho $CRAFT_STEP_NAME >> steps",
        "override-prime": "craftctl default; echo $CRAFT_STEP_NAME >> steps; chmod +x steps",
    }
    archive = packed({"p": part}, {"files/log": "source\n", "files/unwanted": ""})
    assert contents(archive)["steps"].split() == b"source PULL BUILD STAGE PRIME".split()
    assert modes(archive)["steps"] & 0o100
    assert "unwanted" not in contents(archive)


def test_a_script_has_its_environment_its_source_and_what_earlier_parts_staged(packed, warnings):
    parts = {
        "a": {
            "plugin": "nil",
            "source": ".",
            "after": ["b"],
            "build-environment": [{"WHO": "$CRAFT_PROJECT_NAME/$CRAFT_PART_NAME"}, {"N": 3}],
            "override-build": 'echo $WHO $N $(<.git/HEAD) $(<"$CRAFT_STAGE/x") >../install/out',
        },
        "b": {"plugin": "nil", "override-build": "echo b > $CRAFT_PART_INSTALL/x", "prime": ["-x"]},
    }
    files = contents(packed(parts, {".git/HEAD": "main"}))
    assert files["out"] == b"demo/a 3 main b\n"
    assert set(files) == {"out", "metadata.yaml", "manifest.yaml"}
    assert [each for each in warnings if "no image of" not in each] == []


def test_a_script_leaves_the_host_and_the_source_as_they_were(packed, tmp_path):
    stray = Path(__file__).with_name("stray")
    script = f"echo changed > $CRAFT_PROJECT_DIR/kept; touch {stray}"
    with pytest.raises(GrigriError, match=r"exited 1: .*(Read-only file system|No such file)"):
        packed({"p": {"plugin": "nil", "override-build": script}}, {"kept": "mine"})
    assert not stray.exists()
    assert (tmp_path / "charm/kept").read_text() == "mine"


def test_the_default_step_follows_no_link_out_of_the_build(packed, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    script = f"ln -s {outside} $CRAFT_PART_INSTALL/etc; craftctl default"
    with pytest.raises(GrigriError, match="leads outside the build"):
        packed({"p": {"plugin": "dump", "override-build": script}}, {"etc/file": ""})
    assert list(outside.iterdir()) == []


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("echo oh no; exit 3", 'cannot run override-build of part "p": it exited 3: oh no'),
        ("false | true\necho unreached", "it exited 1$"),
        ("true\nno-such-tool", "line 2: no-such-tool: command not found"),
        ("craftctl set grade=1", 'does not support "craftctl set grade=1"'),
    ],
)
def test_a_failing_script_is_named_and_leaves_no_archive(packed, tmp_path, script, message):
    with pytest.raises(GrigriError, match=message):
        packed({"p": {"plugin": "nil", "override-build": script}})
    assert list(tmp_path.glob("*.charm")) == []


def test_keys_without_effect_get_a_warning(packed, warnings):
    packed({"p": {"plugin": "dump", "build-snaps": ["go"], "build-environment": [{"A": "b"}]}})
    assert warnings == [
        'part "p" sets "build-environment", "build-snaps", to no effect in grigri\'s build'
    ]
