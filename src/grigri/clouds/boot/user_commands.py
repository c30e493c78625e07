"""Shell text that runs the commands of cloudinit-userdata as cloud-init would, and keeps a record.

The entries become one flat script, as in `runcmd`. Between them stand marks, which write
"#grigri STATUS NEXT" into the log that takes the commands' output; the boot program reads from
it which entry failed or ended the shell. A mark keeps `$?`, and never stands inside a construct
that spans entries.
"""

import shlex
from collections.abc import Sequence

from grigri.domain.userdata import Package, single_quoted

WORK = "/run/grigri-boot"
# Where a firewall drops its packets, apt could outlast the boot's own time limit.
REFRESH = "timeout 300 apt-get -q update"

# A text is whole if it parses, and a stray "fi" after it does not: that one would be swallowed by
# an open here-document or a final backslash. Braces around mere comments do not parse.
FUNCTIONS = rf"""mkdir -p -m 700 {WORK}
begin() {{
 log=/var/log/grigri-$1.log script={WORK}/$1
 (umask 77; : >$log)
 printf '%s\n' "_grigri() {{ printf '\n#grigri %s %s\n' \$1 \$2 >>$log; return \$1; }}" >$script
}}
part() {{ printf '{{ _grigri $? "%s" && :; }} 2>/dev/null\n%s\n' "$1" "$2" >>$script; }}
parses() {{ printf %s "$1" | /bin/sh -n 2>/dev/null; }}
entries() {{
 key=$1 index=0 text=; shift
 for entry; do
  [ "$text" ] || name="$key[$index]"
  text="$text$entry
" index=$((index + 1))
  parses "$text" && ! parses "${{text}}fi" || continue
  parses "{{ $text}}" && part "$name" "$text"
  text=
 done
 [ -z "$text" ] || {{ part "$name" "$text"; false; }}
}}
run() {{ /bin/sh $script </dev/null >>$log 2>&1; printf '\n#grigri %s end\n' $? >>$log; cat $log; }}
"""


def entries(key: str, commands: Sequence[str]) -> str:
    """Adds the user's commands to a shell's script. Fails if their syntax will end that shell."""
    return " ".join(["entries", key, *map(single_quoted, commands)])


def part(name: str, command: str) -> str:
    """Adds a command of grigri's to a shell's script."""
    return f"part {shlex.quote(name)} {single_quoted(command)}"


def one_shell(name: str, *additions: str) -> str:
    """Runs the additions in one shell, whose log is /var/log/grigri-NAME.log. Needs FUNCTIONS."""
    return f"begin {name}\n{' && '.join(additions)} && part done :\nrun\n"


def installing(packages: Sequence[Package]) -> str:
    """A command that installs the distribution's packages without cloud-init."""
    return _with_dnf_or_apt(f"install {_words(packages, '-')}", f"install {_words(packages, '=')}")


def installing_snaps(snaps: Sequence[Package]) -> str:
    return " && ".join(f"snap install {_words([each], ' ')}" for each in snaps)


def upgrading() -> str:
    """A command that upgrades every package, and removes none."""
    return _with_dnf_or_apt("upgrade", "upgrade --with-new-pkgs")


def _with_dnf_or_apt(for_dnf: str, for_apt: str) -> str:
    apt = (
        "DEBIAN_FRONTEND=noninteractive apt-get -qy -o DPkg::Lock::Timeout=300"
        f" -o Dpkg::Options::=--force-confold {for_apt}"
    )
    return f"if command -v dnf >/dev/null; then dnf -qy {for_dnf}; else {REFRESH}; {apt}; fi"


def _words(packages: Sequence[Package], before_version: str) -> str:
    specs = (before_version.join(filter(None, [each.name, each.version])) for each in packages)
    return " ".join(single_quoted(word) for spec in specs for word in spec.split())
