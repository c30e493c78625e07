"""What a build's scripts and dependencies can see and change, as root and as an ordinary user."""

import hashlib
import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
import yaml

from grigri.charms.build.builder import build_charm
from grigri.charms.build.environment import Environment
from grigri.charms.build.sandbox.roots import host_base
from grigri.charms.source import HOST_ARCH
from grigri.domain.bases import Base, Runtime
from grigri.domain.errors import GrigriError
from tests.support.charm_files import METADATA, contents, write_folder, write_wheel
from tests.support.cli import PROGRAM
from tests.support.file_server import file_server
from tests.support.ordinary_user import ordinary_user
from tests.support.root_filesystems import trixie_tarball
from tests.support.sandboxes import require_sandboxes
from tests.support.services import require
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow

STRAY = Path("/usr/local/bin/grigri-test-stray")
OWN_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
# A build backend that needs no package, and whose wheel holds what it saw.
BACKEND = """
import os, zipfile
def build_wheel(folder, config_settings=None, metadata_directory=None):
    seen = {body}
    with zipfile.ZipFile(folder + "/spy-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("spy.txt", str(seen))
        wheel.writestr("spy-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: spy\\nVersion: 1\\nRequires-Dist: alpha\\n")
        wheel.writestr("spy-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr("spy-1.dist-info/RECORD", "")
    return "spy-1-py3-none-any.whl"
"""  # noqa: E501


@pytest.fixture(autouse=True)
def sandboxes():
    require_sandboxes()


def scripted(script, **keys):
    part = {"plugin": "nil", "override-build": f"cd $CRAFT_PART_INSTALL\n{script}", **keys}
    return {"charmcraft.yaml": METADATA + yaml.safe_dump({"parts": {"p": part}})}


@pytest.fixture
def build(tmp_path):
    def build(files, base=None, python=OWN_PYTHON, **options):
        runtime = Runtime(base or host_base(), python, HOST_ARCH)
        folder = write_folder(tmp_path / "charm", {"metadata.yaml": METADATA, **files})
        return contents(
            build_charm(folder, runtime=runtime, cache=tmp_path / "cache", progress=id, **options)
        )

    return build


@pytest.fixture
def publish_sdist(tmp_path, monkeypatch):
    def publish(body):
        system = '[build-system]\nrequires = []\nbuild-backend = "back"\nbackend-path = ["."]\n'
        with tarfile.open(index / "spy-1.tar.gz", "w:gz") as archive:
            for name, text in (("pyproject.toml", system), ("back.py", BACKEND.format(body=body))):
                member = tarfile.TarInfo(f"spy-1/{name}")
                member.size = len(text)
                archive.addfile(member, io.BytesIO(text.encode()))

    (index := tmp_path / "index").mkdir()
    write_wheel(index, "alpha", "1.0")
    (tmp_path / "uv.toml").write_text(f'no-index = true\nfind-links = ["{index}"]\n')
    monkeypatch.setenv("UV_CONFIG_FILE", str(tmp_path / "uv.toml"))
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "uv"))
    return publish


def probing(secret):
    return f"""
        echo changed > $CRAFT_PROJECT_DIR/charmcraft.yaml
        printf '#!/bin/sh\\necho mine' > {STRAY}; chmod +x {STRAY}; touch /etc/new /usr/lib/new
        {STRAY.name} > ran
        env > variables
        cat {secret} /etc/shadow > read || true
        (sleep 1000 &)
    """


def check_probe(files, folder):
    assert (files["ran"], files["read"]) == (b"mine\n", b"")
    assert b"MY_TOKEN" not in files["variables"]
    assert b"no_proxy=internal" in files["variables"]
    assert not STRAY.exists()
    assert "parts" in (folder / "charm/charmcraft.yaml").read_text()
    assert list((folder / "cache/builds").iterdir()) == []


@pytest.fixture
def token(monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "x")
    monkeypatch.setenv("no_proxy", "internal")


def test_a_script_changes_its_own_root_and_sees_nothing_private(build, tmp_path, token):
    write_folder(tmp_path, {"secret": "x"})
    check_probe(build(scripted(probing(tmp_path / "secret"))), tmp_path)


@pytest.mark.parametrize("subordinate_ids", [False, True])
def test_so_does_an_ordinary_users(token, subordinate_ids):
    require(os.geteuid() == 0, "root, to become another user")
    with ordinary_user(subordinate_ids=subordinate_ids) as grigri:
        home = grigri.data.parent
        write_folder(home, {"secret": "x"})
        write_folder(home / "charm", scripted(probing(home / "secret")))
        done = grigri.run("pack", home / "charm", "-o", home / "a.charm")
        assert done.returncode == 0, done.stderr
        check_probe(contents(home / "a.charm"), home)


def test_a_dependency_is_built_in_the_sandbox_too(build, publish_sdist, tmp_path, token):
    seen = f"os.environ.get('MY_TOKEN'), os.path.exists('{tmp_path}'), open('{STRAY}', 'w').mode"
    publish_sdist(seen)
    files = build({"requirements.txt": "spy"})
    assert files["venv/spy.txt"] == b"(None, False, 'w')"
    assert "venv/alpha/__init__.py" in files
    assert not STRAY.exists()


@pytest.mark.parametrize(
    "files",
    [
        {"requirements.txt": "--no-binary spy\nspy"},
        {"requirements.txt": "spy", "uv.toml": 'no-binary-package = ["spy"]'},
    ],
)
def test_a_project_cannot_have_it_built_on_the_host(build, publish_sdist, tmp_path, files):
    publish_sdist(f"os.path.exists('{tmp_path}')")
    assert build(files)["venv/spy.txt"] == b"False"


def test_the_host_follows_no_link_that_a_dependency_leaves(build, publish_sdist, tmp_path):
    (mine := tmp_path / "mine").write_text("kept")
    link = f"mkdir -p venv/z-1.dist-info; ln -s {mine} venv/z-1.dist-info/RECORD"
    publish_sdist(f"os.system('cd /root/.install-*; {link}')")
    with pytest.raises(GrigriError, match="leads outside"):
        build({"requirements.txt": "spy"})
    assert mine.read_text() == "kept"


def test_what_was_built_on_the_hosts_root_is_built_again_for_an_image(build, publish_sdist):
    publish_sdist("0")
    files, base = {"requirements.txt": "spy"}, Base("ubuntu", "24.04")
    build(files, base)
    with pytest.raises(GrigriError, match="the image was asked for"):
        build(files, base, base_root=refuse_image)


def refuse_image(_base):
    raise GrigriError("the image was asked for")


def test_a_step_leaves_the_next_no_process_and_no_way_to_more_privileges(build):
    first = "(sleep 1000 & echo $! >/tmp/pid); cp --remove-destination /bin/true /usr/bin/setpriv"
    second = """
        timeout 60 tail --pid=$(</tmp/pid) -s 0.01 -f /dev/null
        grep CapBnd /proc/self/status >caps
    """
    capabilities = build(scripted(second, **{"override-pull": first}))["caps"].split()[1]
    assert int(capabilities, 16) & (1 << 21 | 1 << 19) == 0  # SYS_ADMIN and SYS_PTRACE


def test_a_repository_that_cannot_be_fetched_is_named_and_brings_no_compilers(build, monkeypatch):
    require(shutil.which("git"), "git")
    monkeypatch.setattr(Environment, "prepare_compilers", lambda *_, **__: pytest.fail("compilers"))
    files = {
        "charmcraft.yaml": METADATA + "parts: {charm: {build-packages: [git]}}",
        "requirements.txt": "spy @ git+file:///absent@main",
    }
    message = r'git cannot fetch "spy @ git\+file:///absent@main": .+; check that its repository'
    with pytest.raises(GrigriError, match=message):
        build(files)


def test_a_dependency_that_needs_a_missing_python_names_it(build, publish_sdist):
    publish_sdist("exit('gcc: fatal error')")
    message = r'"spy==1" has no wheel for Python 3\.99 .*; run \'grigri add-image ubuntu@24\.04\'$'
    with pytest.raises(GrigriError, match=message):
        build({"requirements.txt": "spy"}, Base("ubuntu", "24.04"), "3.99")


def test_packages_are_installed_in_the_image_of_the_base_which_stays_as_it_was(build, tmp_path):
    require(os.geteuid() == 0, "root, to unpack an image")
    (image := tmp_path / "image").mkdir()
    subprocess.run(["tar", "-xf", trixie_tarball(), "-C", image], check=True)
    packages = {"build-packages": ["hello"], "stage-packages": ["libjq1"]}
    project = scripted("hello > said; cp -L /etc/os-release .", **packages) | {"src/charm.py": ""}
    project["charmcraft.yaml"] += "  charm: {plugin: python}\n"
    files = build(project, Base("debian", "13"), "3.13", base_root=lambda _base: image)
    assert files["said"] == b"Hello, world!\n"
    assert b"trixie" in files["os-release"]
    libraries = {Path(path).name.partition(".")[0] for path in files if ".so." in path}
    assert libraries == {"libjq", "libonig"}  # with its dependency, and without the C library
    assert b"LD_LIBRARY_PATH" in files["dispatch"]
    assert not (image / "usr/bin/hello").exists()


def test_a_build_snap_is_fetched_when_a_script_calls_it(build, tmp_path, monkeypatch):
    described = "name: tool\napps: {tool: {command: bin/run}}\n"
    snap = write_folder(tmp_path / "s", {"meta/snap.yaml": described, "bin/run": "echo $SNAP $1"})
    (snap / "bin/run").chmod(0o755)
    require(Path("/usr/bin/mksquashfs").exists(), "mksquashfs")
    subprocess.run(["mksquashfs", snap, tmp_path / "t.snap"], check=True, capture_output=True)
    content = (tmp_path / "t.snap").read_bytes()
    with file_server() as store:
        download = {"url": f"{store.url}/t", "sha3-384": hashlib.sha3_384(content).hexdigest()}
        release = {"channel": {"track": "2", "risk": "stable"}, "download": download}
        info = json.dumps({"channel-map": [release]}).encode()
        store.files |= {"/t": content, "/v2/snaps/info/tool": info}
        monkeypatch.setenv("SNAPPY_FORCE_API_URL", store.url)
        files = build(scripted("tool a > said", **{"build-snaps": ["tool/2/edge", "unused"]}))
    assert files["said"] == b"/snap/tool/current a\n"


def test_a_build_that_is_killed_leaves_nothing(tmp_path):
    folder = write_folder(tmp_path / "charm", scripted("touch started; sleep 1000"))
    places = {"GRIGRI_CACHE": str(tmp_path / "cache"), "GRIGRI_DATA": str(tmp_path / "data")}
    builds = tmp_path / "cache/builds"
    with subprocess.Popen([PROGRAM, "pack", folder], env=os.environ | places, cwd=folder) as build:
        try:
            eventually(lambda: list(builds.glob("*/home/parts/p/install/started")), timeout=60)
        finally:
            build.kill()
    eventually(lambda: not list(builds.iterdir()), timeout=60)
