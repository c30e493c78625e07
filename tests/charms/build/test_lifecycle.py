"""Override scripts, run for real in the sandbox."""

import hashlib
import io
import subprocess
import tarfile

import pytest
import yaml

from grigri.charms.build.builder import pack
from grigri.charms.build.environment import Environment
from grigri.charms.source import HOST_ARCH
from grigri.domain.errors import GrigriError
from tests.support.charm_files import METADATA, contents, modes, write_folder
from tests.support.file_server import file_server
from tests.support.sandboxes import require_sandboxes

pytestmark = pytest.mark.slow


@pytest.fixture
def warnings():
    return []


@pytest.fixture
def packed(tmp_path, warnings):
    def packed(parts, files=(), **project):
        text = METADATA + yaml.safe_dump({"parts": parts, **project})
        folder = write_folder(tmp_path / "charm", {"charmcraft.yaml": text, **dict(files)})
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


def test_a_script_that_misses_the_repository_is_told_why(packed):
    with pytest.raises(GrigriError, match="build from a full clone"):
        packed({"p": {"plugin": "nil", "override-build": "git describe"}})


def test_keys_without_effect_get_a_warning(packed, warnings):
    packed({"p": {"plugin": "dump", "build-snaps": ["go"], "build-environment": [{"A": "b"}]}})
    assert warnings == [
        'part "p" sets "build-environment", "build-snaps", to no effect in grigri\'s build'
    ]


def test_a_toolchain_is_spared_within_a_script_that_has_other_work(packed, warnings):
    script = """
        if [[ $CRAFT_PLATFORM == ubuntu@22.04:* ]]; then snap install rustup --classic; fi
        apt-get install rustup -y
        rustup default stable
        curl -sSL https://install.python-poetry.org | python3 -
        craftctl default
        craftctl set version=1.2
        echo $CRAFT_PLATFORM $(craftctl get version) $(uv --version) >> requirements.txt
        cp requirements.txt $CRAFT_PART_INSTALL
    """
    parts = {
        "tools": {"plugin": "nil", "override-build": "pipx install poetry"},
        "p": {"plugin": "poetry", "after": ["tools"], "override-build": script},
    }
    project = {"pyproject.toml": "", "poetry.lock": "", "src/charm.py": ""}
    platform = f"ubuntu@22.04:{HOST_ARCH}"
    # Should the installer be fetched after all, it meets a closed port.
    parts["p"]["build-environment"] = [{"https_proxy": "http://127.0.0.1:9"}]
    files = contents(packed(parts, project, platforms={platform: None}))
    assert files["requirements.txt"].decode().startswith(f"{platform} 1.2 uv 0.")
    assert files["version"] == b"1.2\n"
    assert warnings[0] == 'skipped override-build of part "tools", which only installs a toolchain'
    assert "ran without rustup and the toolchain installer" in warnings[-1]


def test_a_file_is_downloaded_checked_and_given_its_mode(packed, warnings):
    with file_server() as server:
        server.files[f"/tool-{HOST_ARCH}"] = b"tool"
        part = {
            "plugin": "dump",
            "source": server.url + "/tool-${CRAFT_ARCH_BUILD_FOR}",
            "source-type": "file",
            "source-checksum": f"sha256/{hashlib.sha256(b'tool').hexdigest()}",
            "permissions": [{"path": "tool-*", "mode": "755"}],
        }
        assert modes(packed({"p": part}))[f"tool-{HOST_ARCH}"] & 0o777 == 0o755
        assert warnings == []  # of a sandbox, for it needs none
        server.files[f"/tool-{HOST_ARCH}"] = b"other"
        with pytest.raises(GrigriError, match=r'part "p": .* does not match its source-checksum'):
            packed({"p": part})
        server.files.clear()
        with pytest.raises(GrigriError, match=r'part "p": .* answered HTTP 404'):
            packed({"p": part})


def test_sources_come_from_tarballs_repositories_and_the_root(packed, tmp_path):
    tarball = io.BytesIO()
    with tarfile.open(fileobj=tarball, mode="w:gz") as archive:
        archive.add(write_folder(tmp_path / "t", {"build/a": "", "b": ""}), "release-1")
    repository = write_folder(tmp_path / "r", {"c": "tagged"})
    commit = "git add .; git -c user.name=a -c user.email=a@b commit -qm a"
    steps = f"git init -q; {commit}; git tag v1; echo later > c; {commit}; git update-server-info"
    subprocess.run(["sh", "-ec", steps], cwd=repository, check=True)
    with file_server() as server:
        server.files["/t.tar.gz"] = tarball.getvalue()
        for path in filter(lambda each: each.is_file(), repository.glob(".git/**/*")):
            server.files[f"/r{path.relative_to(repository)}"] = path.read_bytes()
        parts = {
            "tar": {"source": f"{server.url}/t.tar.gz"},
            "git": {"source": f"{server.url}/r.git", "source-tag": "v1"},
            "root": {"source": "/usr/lib", "organize": {"os-rel*": "lib/"}, "stage": ["lib/os-*"]},
        }
        files = contents(packed({name: {"plugin": "dump", **part} for name, part in parts.items()}))
    assert files.keys() - {"metadata.yaml", "manifest.yaml"} == {*"bc", "build/a", "lib/os-release"}
    assert files["c"] == b"tagged"


def test_a_part_that_finds_nothing_in_the_root_fails(packed):
    with pytest.raises(GrigriError, match='part "p" found none of its files'):
        packed({"p": {"plugin": "dump", "source": "/usr/lib", "stage": ["absent.so"]}})


def test_the_reactive_plugin_merges_layers(packed):
    metadata = "name: demo\nsummary: A demo\ndescription: Its\nmaintainer: A <a@example.com>\n"
    files = {
        "src/metadata.yaml": metadata + "tags: [misc]\nseries: [jammy]\n",
        "src/layer.yaml": "includes: ['layer:base']\n",
        "src/reactive/demo.py": "",
        "src/.jujuignore": ".env\n",
        "src/.env": "TOKEN=x\n",
        "layers/base/layer.yaml": "repo: none\n",
        "layers/base/config.yaml": "options: {port: {type: int, default: 1, description: A}}\n",
        "layers/base/hooks/install": "#!/bin/sh\n",
        "layers/base/hooks/hook.template": "#!/bin/sh\n",
    }
    part = {
        "plugin": "reactive",
        "source": "src",
        "build-snaps": ["charm"],
        "build-environment": [{"CHARM_LAYERS_DIR": "$CRAFT_PROJECT_DIR/layers"}],
        "reactive-charm-build-arguments": ["--layer-index http://127.0.0.1:9/", "--force"],
    }
    built = contents(packed({"charm": part}, files))
    assert {"hooks/install", "reactive/demo.py"} <= built.keys()
    assert ".env" not in built
    assert "port" in yaml.safe_load(built["config.yaml"])["options"]


@pytest.mark.parametrize("code", [1, 127, 137, 200])
def test_only_a_warning_of_charm_tools_lets_a_build_go_on(packed, monkeypatch, tmp_path, code):
    monkeypatch.setattr(Environment, "install", lambda *_: None)
    part = {
        "plugin": "reactive",
        "source": ".",
        "override-build": "install bin/charm ~/.local/bin; craftctl default",
    }
    with pytest.raises(GrigriError, match=f'charm build for part "p": it exited {code}: broken'):
        packed({"p": part}, {"bin/charm": f"#!/bin/sh\necho broken; exit {code}\n"})
    assert not list(tmp_path.glob("*.charm"))
