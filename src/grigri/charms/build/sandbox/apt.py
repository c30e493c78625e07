"""The shell commands that install `build-packages` and unpack `stage-packages`."""

import shlex
from collections.abc import Sequence

# The sandbox may have no user but root, and has no terminal.
SETTINGS = 'APT::Sandbox::User "root";\nDpkg::Use-Pty "false";\nAcquire::Retries "3";\n'

# One broken source among the host's need not stop a build. What is missing is reported later.
UPDATE = "/usr/bin/apt-get -qq update || true"

_INSTALL = "/usr/bin/apt-get -q -y --no-install-recommends install"


def list_missing(packages: Sequence[str]) -> str:
    return f"""
for name in {shlex.join(packages)}; do
  dpkg-query -W -f '${{db:Status-Status}}\\n' -- "$name" 2>&1 | grep -qx installed || echo "$name"
done"""


def install(packages: Sequence[str]) -> str:
    """dpkg links to a file before it upgrades it, which it may not do to one of the host's root."""
    names = shlex.join(packages)
    return f"""
printf '#!/bin/sh\\nexit 101\\n' >/tmp/policy; install /tmp/policy /usr/sbin/policy-rc.d
plan=$({_INSTALL} --simulate -- {names})
upgraded=$(awk '$1 == "Inst" && $3 ~ /^\\[/ {{print $2}}' <<<"$plan")
xargs -r dpkg -L <<<"$upgraded" | while read -r file; do
  if [[ -f $file && ! -L $file && ! -O $file ]]; then
    cp "$file" "$file.own" && mv -f "$file.own" "$file"
  fi
done
{_INSTALL} -- {names}"""


def unpack(packages: Sequence[str], folder: str) -> str:
    """With their dependencies, but for those that every system of this base has."""
    into = shlex.quote(folder)
    return f"""
debs=$(mktemp -d); mkdir "$debs/partial"
awk -v RS= -v ORS='\\n\\n' '/\\n(Priority: (required|important)|Essential: yes)/ ||
  /^Package: (libc6|libgcc-s1|libstdc..6|libssl3.*|zlib1g|(lib)?python3([.0-9]*|.*-minimal))\\n/' \\
  /var/lib/dpkg/status >"$debs/minimal"
base=$(awk '$1 == "Package:" {{print $2}}' "$debs/minimal" | xargs apt-cache depends --installed \\
  --recurse --important | grep '^[a-z0-9]' | sort -u)
awk -v RS= -v ORS='\\n\\n' -v base="$base" \\
  'BEGIN {{split(base, names, "\\n"); for (n in names) kept[names[n]]}} $2 in kept' \\
  /var/lib/dpkg/status >"$debs/status"
{_INSTALL} --download-only --reinstall -o Dir::State::status="$debs/status" \\
  -o Dir::Cache::archives="$debs" -- {shlex.join(packages)}
for deb in "$debs"/*.deb; do dpkg-deb -x "$deb" {into}; done
find {into} -type l -lname '/*' | while read -r link; do
  target={into}$(readlink "$link")
  if [[ -e $target ]]; then ln -sfnr "$target" "$link"; else rm "$link"; fi
done"""
