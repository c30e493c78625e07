"""The mask: a layer between the host's root and a machine's disk that hides what is private.

A file that not every user may read is left out, and such a folder is empty. The supervisor makes
the mask anew for each boot, so this module needs only the standard library's quickest parts.
"""

# pathlib is slow to import.
# ruff: noqa: PTH101, PTH102, PTH112, PTH116, PTH120, PTH123

import contextlib
import os
import stat
from collections.abc import Iterator

# Where programs expect to write their locks, logs and keys.
_STATE = ("etc/", "srv/", "usr/share/polkit-1/", "var/")
_STATE_DEPTH = 6
_UNITS = "usr/lib/systemd/system"
_NEW_CLUSTER = "usr/lib/postgresql/grigri-new-cluster"

_SUDOERS = """\
Defaults env_reset
Defaults secure_path="/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/snap/bin"
root ALL=(ALL:ALL) ALL
%sudo ALL=(ALL:ALL) ALL
@includedir /etc/sudoers.d
"""
_SSH_DROP_IN = """\
[Service]
ExecStartPre=
ExecStartPre=/usr/bin/ssh-keygen -A
ExecStartPre=/usr/sbin/sshd -t
"""
_POSTGRESQL_DROP_IN = f"[Service]\nExecStartPre=/bin/sh -e /{_NEW_CLUSTER} %I %i\n"
_NEW_CLUSTER_SCRIPT = """\
# Once for each of the host's clusters, makes what installing PostgreSQL would have made.
data=/var/lib/postgresql/$1 conf=/etc/postgresql/$1 seen=/var/lib/grigri-boot/postgresql-$2
[ ! -e "$seen" ] || exit 0
if [ ! -e /etc/ssl/private/ssl-cert-snakeoil.key ] && command -v make-ssl-cert; then
    make-ssl-cert generate-default-snakeoil --force-overwrite
fi
if [ -d "$data" ] && [ -z "$(ls -A "$data")" ] && grep -qF "'$data'" "$conf/postgresql.conf"; then
    LC_ALL=C.UTF-8 runuser -u postgres -- "/usr/lib/postgresql/${1%/*}/bin/initdb" \\
        --auth-local=peer --auth-host=scram-sha-256 "$data"
    for name in pg_hba.conf pg_ident.conf; do
        [ -e "$conf/$name" ] || mv "$data/$name" "$conf"
    done
fi
touch "$seen"
"""


def private_paths(host: str, disks: list[str], *, everywhere: bool) -> list[str]:
    """Those that a machine would meet. Short of `everywhere`, only where it is likely to write.

    `disks` are the machine's own layers.
    """
    return list(_private_in("", host, disks, everywhere))


def _private_in(folder: str, host: str, disks: list[str], everywhere: bool) -> Iterator[str]:
    with contextlib.suppress(FileNotFoundError), os.scandir(f"{host}/{folder}") as entries:
        for entry in entries:
            path = folder + entry.name
            with contextlib.suppress(FileNotFoundError):
                mode = entry.stat(follow_symlinks=False).st_mode
                needed = stat.S_IROTH | (stat.S_IXOTH if stat.S_ISDIR(mode) else 0)
                if mode & needed != needed:
                    yield path
                elif stat.S_ISDIR(mode):
                    written = [disk for disk in disks if os.path.isdir(f"{disk}/{path}")]
                    is_met = written or everywhere or _holds_state(f"{path}/")
                    if is_met and not any(_is_opaque(f"{disk}/{path}") for disk in written):
                        yield from _private_in(f"{path}/", host, written, everywhere)


def _holds_state(folder: str) -> bool:
    leads_there = any(each.startswith(folder) for each in _STATE)
    return leads_there or (folder.startswith(_STATE) and folder.count("/") < _STATE_DEPTH)


def _is_opaque(folder: str) -> bool:
    try:
        return os.getxattr(folder, "trusted.overlay.opaque", follow_symlinks=False) == b"y"
    except OSError:
        return False


class Mask:
    def __init__(self, top: str, host: str) -> None:
        self._top, self._host = top, host

    def hide(self, private: list[str]) -> None:
        for path in private:
            with contextlib.suppress(FileNotFoundError):  # the host has removed it since
                if stat.S_ISDIR(os.lstat(f"{self._host}/{path}").st_mode):
                    os.setxattr(self._folder(path), "trusted.overlay.opaque", b"y")
                else:
                    self._remove(path)
        for path in private:
            self._replace(path)

    def _replace(self, path: str) -> None:
        """Give the machine its own of what the host's packages cannot do without."""
        if path == "etc/shadow":
            self._write_shadow(path, "etc/passwd", ":*:::::::")
        elif path == "etc/gshadow":
            self._write_shadow(path, "etc/group", ":*::")
        elif path == "etc/sudoers":
            self._write(path, _SUDOERS, 0o440)
        elif path.startswith("etc/ssh/ssh_host_"):
            self._remove(f"{path}.pub")
            self._write(f"{_UNITS}/ssh.service.d/grigri.conf", _SSH_DROP_IN)
        elif path.startswith("var/lib/postgresql") and os.path.isdir(
            f"{self._host}/etc/postgresql"
        ):
            self._write(f"{_UNITS}/postgresql@.service.d/grigri.conf", _POSTGRESQL_DROP_IN)
            self._write(_NEW_CLUSTER, _NEW_CLUSTER_SCRIPT)

    def _write_shadow(self, path: str, public: str, rest: str) -> None:
        with open(f"{self._host}/{public}", encoding="utf-8", errors="replace") as file:
            names = [line.partition(":")[0] for line in file if ":" in line]
        self._write(path, "".join(f"{name}{rest}\n" for name in names), 0o600)
        self._as_on_host(path)

    def _folder(self, path: str) -> str:
        if not os.path.isdir(made := f"{self._top}/{path}"):
            self._folder(os.path.dirname(path))
            os.mkdir(made)
            with contextlib.suppress(FileNotFoundError):
                self._as_on_host(path)
        return made

    def _as_on_host(self, path: str) -> None:
        found = os.stat(f"{self._host}/{path}")
        os.chown(f"{self._top}/{path}", found.st_uid, found.st_gid)
        os.chmod(f"{self._top}/{path}", stat.S_IMODE(found.st_mode))

    def _place(self, path: str) -> str:
        self._folder(os.path.dirname(path))
        with contextlib.suppress(FileNotFoundError):
            os.unlink(f"{self._top}/{path}")  # noqa: PTH108
        return f"{self._top}/{path}"

    def _remove(self, path: str) -> None:
        os.mknod(self._place(path), stat.S_IFCHR, os.makedev(0, 0))  # a whiteout

    def _write(self, path: str, text: str, mode: int = 0o644) -> None:
        with open(self._place(path), "w", encoding="utf-8") as file:
            os.fchmod(file.fileno(), mode)
            file.write(text)
