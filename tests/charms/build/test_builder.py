import os
import stat
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml

from grigri.charms.build.builder import build_charm, pack
from grigri.charms.source import HOST_ARCH, read_charm
from grigri.domain.bases import Base, Runtime
from grigri.domain.errors import Invalid, NotFound, Unsupported
from tests.support.charm_files import METADATA, Link, contents, modes, write_folder

RUNTIME = Runtime(Base("debian", "12"), "3.11", "amd64")
DESCRIPTIVE = {"metadata.yaml", "manifest.yaml"}


@pytest.fixture
def build(tmp_path):
    def build(files, name="charm"):
        folder = write_folder(tmp_path / name, {"metadata.yaml": METADATA, **files})
        return build_charm(folder, runtime=RUNTIME, cache=tmp_path / f"{name}-cache", progress=id)

    return build


@pytest.fixture
def packed(tmp_path, monkeypatch):
    def packed(charmcraft, output=None):
        folder = write_folder(tmp_path / "charm", {"charmcraft.yaml": METADATA + charmcraft})
        return pack(folder, output=output, cache=tmp_path / "cache", progress=id)

    monkeypatch.chdir(tmp_path)
    return packed


def test_the_same_source_gives_the_same_bytes(build, tmp_path):
    first = build({"a": "1", "b/c": "2"}, "one")
    write_folder(tmp_path / "two", {"b/c": "2", "a": "1"})
    os.utime(tmp_path / "two/a", (1, 1))
    (tmp_path / "two/a").chmod(0o664)
    assert build({}, "two").read_bytes() == first.read_bytes()


def test_an_edit_gives_a_new_archive_and_no_edit_the_cached_one(build):
    first = build({"a": "1"})
    inode = first.stat().st_ino
    assert contents(build({"a": "2"}))["a"] == b"2"
    assert build({"a": "1"}).stat().st_ino == inode


def test_builds_at_the_same_time_agree(tmp_path):
    folder = write_folder(tmp_path / "c", {"metadata.yaml": METADATA, "blob": bytes(2**20)})

    def build(_):
        archive = build_charm(folder, runtime=RUNTIME, cache=tmp_path, progress=id)
        return archive, read_charm(archive).name

    with ThreadPoolExecutor(4) as pool:
        [(archive, name)] = set(pool.map(build, range(4)))
    assert (list(archive.parent.iterdir()), name) == ([archive], "demo")


def test_an_archive_declares_what_its_source_does(tmp_path):
    text = METADATA + (
        "base: ubuntu@24.04\nplatforms: {amd64: }\nactions: {ping: }\npeers: {ring: ring}\n"
        "config: {options: {a: {default: '1e3'}, b: {type: float, default: 1e30}, 'on': {}}}\n"
        "parts: {nothing: {plugin: nil}}"
    )
    folder = write_folder(tmp_path / "c", {"charmcraft.yaml": text, "revision": "3"})
    archive = build_charm(folder, runtime=RUNTIME, cache=tmp_path, progress=id)
    assert read_charm(archive) == read_charm(folder)
    options = yaml.safe_load(contents(archive)["config.yaml"])["options"]
    assert options == {"a": {"default": "1e3"}, "b": {"type": "float", "default": 1e30}, "on": {}}


def test_modes_and_links_are_kept_and_hooks_become_executable(build, tmp_path):
    write_folder(tmp_path / "charm", {"tool": ""}).joinpath("tool").chmod(0o700)
    (tmp_path / "charm/empty").mkdir()
    files = {"hooks/install": "", "hooks/start": Link("../run.sh"), "run.sh": "", "hooks/a.txt": ""}
    found = modes(build(files))
    assert {name: stat.filemode(found[name]) for name in found.keys() - DESCRIPTIVE} == {
        "tool": "-rwx------",
        "empty/": "drwxr-xr-x",
        "hooks/install": "-rwxr-xr-x",
        "hooks/start": "lrwxrwxrwx",
        "hooks/a.txt": "-rw-r--r--",
        "run.sh": "-rwxr-xr-x",
    }


def test_a_hook_saved_on_windows_can_run(build):
    archive = build({"dispatch": "\ufeff#!/bin/sh\r\ntrue\r\n", "data": "a\r\n"})
    assert contents(archive)["dispatch"] == b"#!/bin/sh\ntrue\n"
    assert contents(archive)["data"] == b"a\r\n"


def test_dispatch_runs_the_entry_point_with_the_charms_libraries(build, tmp_path):
    code = "import os, library; print(library.WORD, os.environ['JUJU_DISPATCH_PATH'])"
    with zipfile.ZipFile(build({"src/charm.py": code, "lib/library.py": "WORD = 'hi'"})) as archive:
        archive.extractall(tmp_path / "unit")
    environment = {"PATH": str(Path(sys.executable).parent), "JUJU_DISPATCH_PATH": "hooks/start"}
    said = subprocess.check_output(["/bin/sh", "dispatch"], cwd=tmp_path / "unit", env=environment)
    assert said == b"hi hooks/start\n"


def test_a_charms_own_dispatch_is_kept(build):
    assert contents(build({"src/charm.py": "", "dispatch": "mine"}))["dispatch"] == b"mine"


def test_clutter_and_jujuignore_matches_are_left_out(build):
    ignore = "\ufeff# notes\r\n*.log\r\n!keep.log\r\n/top\r\ntmp/\r\ndocs/**/*.png\r\n"
    left_out = (".git/HEAD", "env/pyvenv.cfg", "env/x", "src/__pycache__/a.pyc", "old.charm")
    matching = ("a/b.log", "top", "a/tmp/x", "docs/a.png", "docs/a/b/c.png")
    kept = {"a/keep.log", "a/top", "tmp", "docs/a.md", "src/build/x"}
    archive = build(dict.fromkeys((*left_out, *matching, *kept), "") | {".jujuignore": ignore})
    assert contents(archive).keys() - DESCRIPTIVE == kept


def test_keeping_a_folder_brings_back_nothing_that_is_ignored_in_it(build):
    ignore = "*.key\n!src\nlogs/**\n!logs/keep\nbad\\\n"
    left_out, kept = ("src/a.key", "src/.git/HEAD", "logs/a"), {"src/a", "logs/keep", "bad"}
    archive = build(dict.fromkeys((*left_out, *kept), "") | {".jujuignore": ignore})
    assert contents(archive).keys() - DESCRIPTIVE == kept


def test_an_unpacked_archive_is_taken_as_it_is(build):
    files = {
        "manifest.yaml": b"bases: []  # as packed",
        "dispatch": b"theirs",
        "requirements.txt": b"never-installed",
        "src/charm.py": b"",
        "venv/pyvenv.cfg": b"",
    }
    assert contents(build(files)) == {"metadata.yaml": METADATA.encode(), **files}


def test_an_unpacked_archive_loses_what_jujuignore_lists_and_tools_left(build):
    files = {"manifest.yaml": "bases: []", "dispatch": "", "venv/__pycache__/a.pyc": ""}
    private = dict.fromkeys((".env", ".tox/a", ".venv/a", "build/a", "sub/.git/HEAD"), "")
    archive = build(files | private | {".jujuignore": ".env"})
    assert contents(archive).keys() == {"metadata.yaml", *files}


def test_a_deployed_checkout_has_gits_version_and_runs_none_of_its_programs(build, tmp_path):
    files = {"metadata.yaml": METADATA, "version": "old", "a": "1", ".gitattributes": "a filter=f"}
    steps = """git init -q; git add .; git -c user.name=a -c user.email=a@b commit -qm a
        git -c user.name=a -c user.email=a@b tag -am a v1
        git config filter.f.clean 'touch ../ran'; git config core.fsmonitor 'touch ../ran'"""
    subprocess.run(["sh", "-ec", steps], cwd=write_folder(tmp_path / "charm", files), check=True)
    assert contents(build({}))["version"] == b"v1\n"
    assert contents(build({"a": "2"}))["version"] == b"v1-dirty\n"
    assert not (tmp_path / "ran").exists()


def test_no_other_user_can_read_the_cache(build, tmp_path):
    (tmp_path / "charm-cache/archives").mkdir(parents=True)
    archive = build({})
    assert [path.stat().st_mode & 0o077 for path in (archive, archive.parent)] == [0, 0]


def test_a_runnable_folder_is_deployed_whole_and_packed_as_it_says(build, tmp_path):
    project = "parts: {p: {plugin: dump, prime: [hooks, -notes]}}"
    files = {"charmcraft.yaml": project, "hooks/start": "", "scripts/run": "", "notes": ""}
    assert contents(build(files)).keys() - DESCRIPTIVE == files.keys() - {"notes"}
    [packed] = pack(tmp_path / "charm", output=tmp_path, cache=tmp_path, progress=id)
    assert contents(packed).keys() - DESCRIPTIVE == {"hooks/start"}


@pytest.mark.parametrize(
    ("prime", "packed", "warned"),
    [
        ("'hooks/*', 'hooks/h/*'", "hooks/h mod/h/a.py mod/h/b/c.py", []),
        ("'hooks/*', 'hooks/h/b'", "hooks/h mod/h/b/c.py", []),
        ("'hooks/*'", "hooks/h", ['link "hooks/h" leads to "mod/h", which is not packed']),
    ],
)
def test_a_pattern_through_a_link_takes_what_it_leads_to(tmp_path, prime, packed, warned):
    project = METADATA + f"parts: {{p: {{plugin: dump, prime: [{prime}]}}}}"
    files = dict.fromkeys(("mod/h/a.py", "mod/h/b/c.py", "mod/other"), "")
    write_folder(tmp_path / "c", files | {"charmcraft.yaml": project, "hooks/h": Link("../mod/h")})
    said = []
    [archive] = pack(tmp_path / "c", output=tmp_path, cache=tmp_path, progress=id, warn=said.append)
    assert (contents(archive).keys() - DESCRIPTIVE, said) == (set(packed.split()), warned)


def test_a_link_into_a_submodule_that_was_not_checked_out_is_refused(build):
    modules = '[submodule "m"]\n\tpath = mod/m\n'
    with pytest.raises(Invalid, match="git submodule update --init"):
        build({".gitmodules": modules, "hooks/h": Link("../mod/m/h")})


def test_a_link_out_of_the_folder_is_refused(build):
    with pytest.raises(Invalid, match='link "lib" leads outside'):
        build({"lib": Link("../shared")})


def test_a_pipe_is_refused_rather_than_read(build, tmp_path):
    (tmp_path / "charm").mkdir()
    os.mkfifo(tmp_path / "charm/pipe")
    with pytest.raises(Invalid, match='"pipe" is not a file'):
        build({})


@pytest.mark.parametrize(
    ("part", "expected"),
    [
        ("plugin: nil", ""),
        ("plugin: python", "dispatch src/charm.py"),
        ("plugin: dump, source: files", "a.txt b.md deep/c.txt"),
        ("plugin: dump, source: files, stage: ['*.txt', deep]", "a.txt deep/c.txt"),
        ("plugin: dump, source: files, prime: [-deep]", "a.txt b.md"),
        ("plugin: dump, source: files, organize: {deep: x/y, a.txt: z}", "z b.md x/y/c.txt"),
        ("plugin: dump, source: files, organize: {'*': t/}, prime: [t/deep]", "t/deep/c.txt"),
        ("plugin: dump, source: files, stage: [to s390x: [b.md], else: [a.txt]]", "a.txt"),
        ("plugin: dump, source: [to s390x: src, to amd64: files/deep]", "c.txt"),
        ("plugin: dump, source: files/deep, organize: {c.txt: $CRAFT_ARCH_BUILD_FOR}", "amd64"),
        ("plugin: dump, source: files, source-subdir: deep", "c.txt"),
        ("plugin: charm, source: files, prime: [a.txt, -b.md]", "a.txt deep/c.txt"),
    ],
)
def test_a_part_chooses_and_places_its_files(build, part, expected):
    files = dict.fromkeys(("src/charm.py", "files/a.txt", "files/b.md", "files/deep/c.txt"), "")
    archive = build({**files, "charmcraft.yaml": f"parts: {{p: {{{part}}}}}"})
    assert contents(archive).keys() - DESCRIPTIVE == set(expected.split())


@pytest.mark.parametrize(
    ("part", "error", "message"),
    [
        ("plugin: go", Unsupported, 'part "p" uses the "go" plugin'),
        ("plugin: nil, after: [q]", Invalid, 'parts.p.after: there is no part "q"'),
        ("plugin: nil, after: [p]", Invalid, '"p" comes after itself'),
        ("plugin: nil, stage-snaps: [hello]", Unsupported, "stage-snaps"),
        ("plugin: dump, source: ..", Invalid, "outside the charm's folder"),
        ("plugin: dump, organize: {metadata.yaml: ../x}", Invalid, "leads outside"),
        ("plugin: python", Invalid, 'entry point "src/charm.py" is missing'),
    ],
)
def test_a_part_that_cannot_be_built_is_reported_as_not_supported(build, part, error, message):
    with pytest.raises(error, match=message):
        build({"charmcraft.yaml": f"parts: {{p: {{{part}}}}}"})


def test_a_shell_charm_is_built_without_the_machinery_for_dependencies(tmp_path):
    write_folder(tmp_path / "c", {"metadata.yaml": METADATA, "dispatch": ""})
    code = (
        "import sys; from pathlib import Path; from grigri.charms.build.builder import pack;"
        "pack(Path('c'), output=None, cache=Path('cache'), progress=id);"
        "print({'uv', 'subprocess', 'tomllib', 'pathspec'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path) == b"set()\n"


@pytest.mark.parametrize(
    ("charmcraft", "names"),
    [
        ("", ["demo"]),
        ("base: ubuntu@24.04\nplatforms: {ARCH: , riscv64: }", ["demo_ARCH"]),
        ("bases: [{name: ubuntu, channel: '22.04'}]", ["demo_ubuntu-22.04-ARCH"]),
        (
            "platforms:\n  ubuntu@22.04:ARCH:\n  ubuntu@24.04:ARCH:",
            ["demo_ubuntu@22.04-ARCH", "demo_ubuntu@24.04-ARCH"],
        ),
    ],
)
def test_pack_gives_charmcrafts_names_and_each_file_its_own_base(packed, charmcraft, names):
    files = packed(charmcraft.replace("ARCH", HOST_ARCH))
    assert files == [Path(name.replace("ARCH", HOST_ARCH) + ".charm") for name in names]
    assert all(len(read_charm(file).bases) == bool(charmcraft) for file in files)


def test_pack_writes_and_rewrites_the_named_file(packed):
    assert packed("", Path("x.charm")) == packed("", Path("x.charm"))
    assert read_charm(Path("x.charm")).name == "demo"


def test_pack_refuses_an_output_that_cannot_be_right(packed):
    with pytest.raises(NotFound, match="create it first"):
        packed("", Path("absent/x.charm"))
    with pytest.raises(Invalid, match="exists and is not a charm"):
        packed("", Path("charm/charmcraft.yaml"))
    with pytest.raises(Invalid, match="several files"):
        packed("platforms:\n  ubuntu@22.04:all:\n  ubuntu@24.04:all:", Path("x.charm"))


@pytest.mark.filterwarnings("error")
def test_a_bracket_in_jujuignore_matches_without_a_warning(build):
    archive = build({"a[": "", "ab": "", ".jujuignore": "a[[]"})
    assert {"a[", "ab"} & contents(archive).keys() == {"ab"}
