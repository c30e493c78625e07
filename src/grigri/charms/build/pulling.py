"""Getting a part's source from outside the project: a URL, a repository or the sandbox's root."""

import hashlib
import json
import re
import shlex
from pathlib import Path

from grigri.charms.build.environment import Environment, in_folder
from grigri.charms.build.filesets import steps_of
from grigri.charms.build.grammar import HOME
from grigri.charms.build.parts import Part
from grigri.charms.layout import MAX_UNPACKED_BYTES, clean_path
from grigri.domain.errors import Invalid, quoted

# craft-parts unpacks archives and runs git unguarded, so it too runs in the sandbox.
_CRAFT_PARTS = """\
import json, os, pathlib, sys
from craft_parts import Part, ProjectDirs, sources
name, spec = json.loads(os.environ["GRIGRI_PART"])
folders = ProjectDirs(work_dir=os.environ["HOME"])
try:
    part = Part(name, spec, project_dirs=folders)
    sources.get_source_handler(pathlib.Path("/tmp"), part, folders).pull()
except Exception as error:
    sys.exit(str(error))
"""


def download_file(part: Part, folder: Path, environment: Environment) -> None:
    from grigri import downloads

    url = part.spec.text("source")
    file = folder / (clean_path(url.rpartition("/")[2]) or "source")
    file.unlink(missing_ok=True)
    environment.context.progress(f"Downloading {downloads.shown(url)}")
    downloads.download(url, file, most_bytes=MAX_UNPACKED_BYTES, advanced=lambda *_: None)
    file.chmod(0o644)
    if checksum := part.spec.text("source-checksum"):
        algorithm, _, expected = checksum.partition("/")
        if algorithm not in hashlib.algorithms_guaranteed or algorithm.startswith("shake"):
            cure = "write it like sha256/DIGEST"
            raise part.spec.invalid("unknown algorithm", "source-checksum", cure=cure)
        with file.open("rb") as content:
            if hashlib.file_digest(content, algorithm).hexdigest() != expected.lower():
                raise Invalid(f"{quoted(file.name)} does not match its source-checksum")


def copy_from_root(part: Part, folder: Path, environment: Environment) -> None:
    environment.prepare()
    source, into = shlex.quote(part.spec.text("source")), shlex.quote(environment.inside(folder))
    # An unquoted glob that matches nothing is dropped, and so is a name that is not there.
    environment.run(
        f"cd {source}; shopt -s nullglob dotglob globstar\n"
        f"for path in {' '.join(map(_glob, _needed(part)))}; do\n"
        f'  [[ ! -e $path && ! -L $path ]] || cp -dR --parents -- "$path" {into}\n'
        "done"
    )


def _needed(part: Part) -> list[str]:
    """A source such as /usr/lib is large, and a part with no script shows how little it uses."""
    kept = part.inclusions("stage") or part.inclusions("prime")
    if part.scripts or part.plugin != "dump" or part.subfolder or not kept:
        return ["*"]
    return [*part.spec.section("organize").raw, *kept]


def _glob(pattern: str) -> str:
    path = clean_path("/".join(steps_of(pattern))) or "*"
    return "".join(each if "*" in each else shlex.quote(each) for each in re.split(r"(\*+)", path))


def pull_with_craft_parts(part: Part, folder: Path, environment: Environment) -> None:
    spec = {key: value for key, value in part.spec.raw.items() if key.startswith("source")}
    environment.prepare()
    if re.search(r"^git\b|\.git$", part.spec.text("source-type") or part.spec.text("source")):
        environment.install(["git"], part)
    environment.context.progress(f"Pulling the source of part {quoted(part.name)}")
    environment.run(
        f"{in_folder(f'{HOME}/project')}craft-parts-python -I -c {shlex.quote(_CRAFT_PARTS)}\n"
        f"chown -hR 0:0 {shlex.quote(environment.inside(folder))}",
        {"GRIGRI_PART": json.dumps([part.name, {"plugin": "nil", **spec}])},
    )
