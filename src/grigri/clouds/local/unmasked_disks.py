"""Upgrading the disk of a machine that has run over the host's root with no mask.

The supervisor does it in the machine's folder, while the machine is down.
Each step is safe to repeat.
"""

# pathlib is slow to import.
# ruff: noqa: PTH102, PTH104, PTH112, PTH113, PTH114, PTH120, PTH123

import contextlib
import os
import stat

_SERVICE_USERS = range(1, 1000)


def upgrade_disk(host: str, disk: str, private: list[str]) -> None:
    if os.path.isdir("work"):  # the overlay's, and so the machine has booted before
        for remove in (os.unlink, os.rmdir):  # what an interrupted upgrade has left
            with contextlib.suppress(OSError):
                remove("draft")
        _forget_passwords(host, disk)
        _keep_services_state(host, disk, private)
        os.sync()


def _forget_passwords(host: str, disk: str) -> None:
    """Adding a user copied the host's shadow files. Passwords that the machine has set stay."""
    for table in ("etc/shadow", "etc/gshadow"):
        copies = (table, f"{table}-")
        hosts = {row[1] for copy in copies for row in _rows(f"{host}/{copy}") if len(row) > 1}
        for file in (f"{disk}/{copy}" for copy in copies):
            rows = _rows(file)
            if copied := [row for row in rows if len(row) > 1 and row[1] in hosts]:
                for row in copied:
                    row[1] = b"*" if row[1].strip(b"!*") else row[1]
                with open("draft", "wb") as draft:
                    draft.writelines(b":".join(row) for row in rows)
                    draft.flush()
                    os.fsync(draft.fileno())
                _put_in_place(file, like=os.lstat(file))


def _rows(file: str) -> list[list[bytes]]:
    if os.path.islink(file) or not os.path.isfile(file):
        return []
    with open(file, "rb") as lines:
        return [line.split(b":") for line in lines]


def _keep_services_state(host: str, disk: str, private: list[str]) -> None:
    """A service that ran on the host's private files, such as a database, has only its changes to
    them on the disk. Those are of no use without the rest, so the rest is copied."""
    owners = {path: os.lstat(f"{host}/{path}").st_uid for path in private}
    used = {
        owner
        for path, owner in owners.items()
        if owner in _SERVICE_USERS and _has_changed_a_file(f"{host}/{path}", f"{disk}/{path}")
    }
    for path, owner in owners.items():
        if owner in used and not path.startswith("var/log/") and _merges(host, disk, path):
            _copy_missing(f"{host}/{path}", f"{disk}/{path}")


def _is_merged(folder: str) -> bool:
    if os.path.islink(folder) or not os.path.isdir(folder):
        return False
    return not {"trusted.overlay.opaque", "trusted.overlay.redirect"} & set(os.listxattr(folder))


def _has_changed_a_file(below: str, own: str) -> bool:
    if not (_is_merged(own) and os.path.isdir(below)):
        return False
    pairs = [(f"{below}/{name}", f"{own}/{name}") for name in os.listdir(own)]  # noqa: PTH208
    return any(all(map(os.path.isfile, pair)) or _has_changed_a_file(*pair) for pair in pairs)


def _merges(host: str, disk: str, path: str) -> bool:
    """Make the folders above a path, unless the machine has removed or replaced one of them."""
    if not (above := os.path.dirname(path)):
        return True
    if not _merges(host, disk, above):
        return False
    _copy_one(f"{host}/{above}", f"{disk}/{above}")
    return _is_merged(f"{disk}/{above}")


def _copy_missing(below: str, own: str) -> None:
    _copy_one(below, own)
    if _is_merged(own) and os.path.isdir(below) and not os.path.islink(below):
        for name in os.listdir(below):  # noqa: PTH208
            _copy_missing(f"{below}/{name}", f"{own}/{name}")


def _copy_one(below: str, own: str) -> None:
    import shutil  # slow to import

    found = os.lstat(below)
    if os.path.lexists(own):
        return
    if stat.S_ISDIR(found.st_mode):
        os.mkdir("draft")
    elif stat.S_ISREG(found.st_mode) or stat.S_ISLNK(found.st_mode):
        shutil.copy2(below, "draft", follow_symlinks=False)
    else:
        return
    _put_in_place(own, like=found)


def _put_in_place(path: str, like: os.stat_result) -> None:
    os.lchown("draft", like.st_uid, like.st_gid)
    if not stat.S_ISLNK(like.st_mode):
        os.chmod("draft", stat.S_IMODE(like.st_mode))  # noqa: PTH101
    os.rename("draft", path)
