"""The programs that a script finds in place of the toolchain that it would have installed."""

import re
import shlex

from grigri.charms.build.sandbox.runner import CHANNEL
from grigri.charms.build.scripts import INSTALLER, is_toolchain
from grigri.domain.errors import Invalid, quoted

TOOLS = "/opt/grigri"
NOTES = ".grigri-skipped"  # in the home folder: a line for each toolchain that was not installed
# The programs that a snap brings besides the one of its own name.
_ALIASES = {"go": ("gofmt",), "node": ("npm", "npx", "yarn")}

_START = f"""\
#!/bin/bash
skip() {{ echo "$1" >>/root/{NOTES}; exit 0; }}
real() {{ PATH=${{PATH//"{TOOLS}/bin:"/}} exec "${{0##*/}}" "$@"; }}
"""

_CRAFTCTL = f"""\
exec 9>/run/craftctl.lock; flock 9
echo "$*" >&"${CHANNEL}" && read -ru "${CHANNEL}" answer || exit
[[ -z $answer ]] || echo "$answer"
"""

# An installer that would be piped to a shell is empty, unless the script chooses where it installs.
_DOWNLOADER = f"""\
installer='{INSTALLER}'
to_file=' (-[a-zA-Z]*[oO]|--output|--remote-name) [^-]'
if [[ $* =~ $installer && ! " $*" =~ $to_file && -z ${{GRIGRI_RUN_INSTALLERS-}} ]]; then
  [[ ${{0##*/}} == curl || $* =~ O\\ ?- ]] && skip "the toolchain installer"
fi
real "$@"
"""

_APT = """\
arguments=()
for each; do [[ $each == rustup ]] || arguments+=("$each"); done
[[ $* =~ ^(-[^ ]+\\ )*install(\\ -[^ ]+)*\\ rustup(\\ -[^ ]+)*$ ]] && skip rustup
[[ " $* " == *" install "* ]] && craftctl update-packages
real "${arguments[@]}"
"""

_SNAP = """\
[[ $1 == install || $1 == refresh ]] || { echo "snap $1: a build has no snapd" >&2; exit 1; }
[[ " $* " == *" rustup "* ]] && skip rustup
shift; exec craftctl add-snaps "$@"
"""

_UV = f"""\
[[ $* =~ ^tool\\ install\\ .*poetry ]] && skip poetry
exec {TOOLS}/uv "$@"
"""


def _from_index(program: str, *packages: str, command: str = "") -> str:
    """Installed on first use. It cannot live beside grigri, as it runs on the sandbox's Python."""
    folder = f"{TOOLS}/tools/{program}"
    return f"""\
mkdir -p {folder}
flock {folder} sh -ec '[ -e {folder}/ready ] && exit; cd /
  {TOOLS}/uv venv -q --allow-existing --python "$GRIGRI_PYTHON" {folder}
  {TOOLS}/uv pip install -q --python {folder} {" ".join(packages)}; touch {folder}/ready' || exit
PATH=$PATH:{folder}/bin exec {folder}/bin/{command or program} "$@"
"""


def _scripts(bodies: dict[str, str]) -> dict[str, str]:
    return {name: _START + body for name, body in bodies.items()}


# Where the installers of uv and Poetry put them, which is where scripts look.
USER_PROGRAMS = _scripts(
    {
        "uv": _UV,
        "uvx": f'exec {TOOLS}/uv tool run "$@"\n',
        "poetry": _from_index("poetry", "poetry", "poetry-plugin-export"),
    }
)
PROGRAMS = _scripts(
    {
        "craftctl": _CRAFTCTL,
        "curl": _DOWNLOADER,
        "wget": _DOWNLOADER,
        "apt": _APT,
        "apt-get": _APT,
        "snap": _SNAP,
        "rustup": "skip rustup\n",
        "sudo": 'while [[ $1 == -* ]]; do shift; done; exec env "$@"\n',
        # Only the snap has a `charm`. The package has a program for each subcommand.
        "charm": "subcommand=${1-help}; shift\n"
        + _from_index("charm", "charm-tools", command='"charm-$subcommand"'),
        "craft-parts-python": _from_index("python", "craft-parts"),
    }
)


def python_programs(python: str) -> dict[str, str]:
    """For a Python that is not the root's own."""
    run = f"exec {shlex.quote(python)}"
    names = ("python3", python.rpartition("/")[2])
    pips = dict.fromkeys(("pip", "pip3"), f'{run} -m pip "$@"\n')
    return _scripts(dict.fromkeys(names, f'{run} "$@"\n') | pips)


def snap_placeholders(snaps: list[str]) -> dict[str, str]:
    """By name, the scripts that get a snap and then run its program."""
    programs = {}
    for snap in snaps:
        name = snap_name(snap)
        if not is_provided(name):
            get = f"#!/bin/bash\ncraftctl add-snaps {shlex.quote(snap)} || exit\n"
            for program in (name, *_ALIASES.get(name, ())):
                programs[program] = f'{get}exec /snap/bin/{program} "$@"\n'
    return programs


def snap_name(snap: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9-]*", name := snap.partition("/")[0]):
        raise Invalid(f"invalid snap name {quoted(name)}")
    return name


def is_provided(name: str) -> bool:
    return name == "charm" or is_toolchain(name)
