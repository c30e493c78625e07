"""Stand-ins for Ubuntu's root tarballs: Debian 13, shaped as Ubuntu 24.04 or 22.04.

    grigri("add-image", "ubuntu@24.04", noble_tarball())

They have Ubuntu's release files, its version of Python (from conda-forge) as /usr/bin/python3,
snapd, needrestart, cloud-init and systemd-resolved, all enabled, and empty apt lists. Every package
is Debian's, and so are the apt sources. No snap is seeded, and the tarballs are not compressed.

cloud-init asks no metadata address, and snapd's store is STORE_URL, where the machine itself
answers 404. snapd knows other addresses too, so give these machines no route out: see `offline`.
"""

import os
import platform
import shutil
import tempfile
from functools import partial

from tests.support.cached_builds import cached, mmdebstrap, run_script
from tests.support.services import require

STORE_URL = "http://127.0.0.1:11028/"

_PACKAGES = """
    systemd systemd-sysv systemd-resolved udev dbus netplan.io cloud-init needrestart python3
    snapd squashfuse fuse3 sudo openssh-server ca-certificates curl wget gpg gpg-agent openssl
    iproute2 iputils-ping libcap2-bin netbase procps psmisc kmod cron logrotate rsyslog
    lsb-release distro-info-data python3-setuptools jq less xz-utils tzdata
    libbz2-1.0 libffi8 libncursesw6 libreadline8t64 libsqlite3-0 libyaml-0-2
"""
_FILES = {
    "etc/cloud/cloud.cfg.d/99-tests.cfg": """\
datasource_list: [LXD, NoCloud, None]
locale: false
ssh_genkeytypes: [ed25519]
apt: {preserve_sources_list: true}
system_info: {default_user: {name: ubuntu, gecos: Ubuntu}}
""",
    "etc/needrestart/conf.d/unasked.conf": "$nrconf{restart} = 'a';\n",
    # Not under /etc/systemd/system, so that these hold whatever a cloud does to that folder.
    "usr/lib/systemd/system/snapd.service.d/store.conf": f"""\
[Unit]
Wants=snap-store.socket
After=snap-store.socket
[Service]
Environment=SNAPPY_FORCE_API_URL={STORE_URL}
""",
    # snapd tries for half a minute to reach a store that is silent, even to install a file.
    "usr/lib/systemd/system/snap-store.socket": """\
[Socket]
ListenStream=127.0.0.1:11028
Accept=yes
""",
    "usr/lib/systemd/system/snap-store@.service": """\
[Unit]
CollectMode=inactive-or-failed
[Service]
StandardInput=socket
ExecStart=/bin/sh /usr/local/lib/empty-snap-store
""",
    "usr/local/lib/empty-snap-store": r"""
read -r request
printf 'HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\nConnection: close\r\n\r\n'
cat > /dev/null
""",
    # Debian's programs need the Python that their compiled modules were built for.
    "usr/local/lib/keep-debian-python": r"""
find /usr/bin /usr/sbin /usr/libexec /usr/share/netplan -type f -size -200k -print0 |
    xargs -0 grep -lIE '^#! ?/usr/bin/(env )?python3( |$)' |
    xargs -r sed -i -E '1s,/usr/bin/(env )?python3( |$),/usr/bin/python3.13\2,'
""",
    "etc/apt/apt.conf.d/50debian-python": (
        'DPkg::Post-Invoke {"sh /usr/local/lib/keep-debian-python";};\n'
    ),
}
_SET_UP = """
sh /usr/local/lib/keep-debian-python
useradd --system --user-group --groups adm --home-dir /nonexistent syslog
setcap cap_net_raw=ep /usr/bin/ping
systemctl enable systemd-networkd systemd-resolved
ln -sf ../run/systemd/resolve/stub-resolv.conf /etc/resolv.conf
echo ubuntu > /etc/hostname
echo '127.0.0.1 localhost' > /etc/hosts
: > /etc/machine-id
rm -f /etc/ssh/ssh_host_* /etc/dpkg/dpkg.cfg.d/99mmdebstrap
for replaced in /usr/bin/python3 /usr/lib/os-release; do
    dpkg-divert --local --no-rename --divert $replaced.debian $replaced
    mv $replaced $replaced.debian
done
"""
_DEBIAN = [
    "--variant=minbase",
    f"--include={','.join(_PACKAGES.split())}",
    "--dpkgopt=path-exclude=/usr/share/doc/*",
    "--dpkgopt=path-exclude=/usr/share/locale/*",
    "--dpkgopt=path-exclude=/usr/share/man/*",
    "--dpkgopt=force-unsafe-io",
    *(
        f"--customize-hook=install -D -m644 /dev/stdin \"$1/{path}\" <<'END'\n{text}END"
        for path, text in _FILES.items()
    ),
    f"--customize-hook=chroot \"$1\" sh -e <<'END'{_SET_UP}END",
    "trixie",
]

# Run in an empty folder. Python loads Debian's C libraries where Debian has them, and so trusts the
# machine's certificates.
_UBUNTU = """
micromamba create --quiet --yes --prefix "$PWD/conda" --relocate-prefix /usr --always-copy \
    --no-pyc --override-channels --channel conda-forge python=$python pyyaml
mkdir -p root/etc root/usr/bin root/usr/lib root/usr/include
cd root
library=usr/lib/python$python
mv ../conda/bin/python$python usr/bin/
mv ../conda/lib/python$python usr/lib/
mv ../conda/include/python$python usr/include/
ln -s python$python usr/bin/python3
cp -L ../conda/lib/libcrypt.so.2 usr/lib/
ln -s $(uname -m)-linux-gnu/libtinfo.so.6 usr/lib/libtinfow.so.6
rm -r $library/idlelib $library/tkinter $library/turtledemo $library/lib-dynload/_tkinter*
rm -rf $library/lib-dynload/_test* $library/lib-dynload/nis.* $library/config-*/*.a
find $library/site-packages -mindepth 1 -maxdepth 1 ! -iname '*yaml*' -exec rm -r {} +
# With its own .pth files: reactive charms import the distutils that setuptools lends in that way.
echo 'import site; site.addsitedir("/usr/lib/python3/dist-packages")' \
    > $library/site-packages/debian.pth
[ $python = 3.10 ] || echo '[externally-managed]' > $library/EXTERNALLY-MANAGED
LD_LIBRARY_PATH=../conda/lib usr/bin/python3 -I -m compileall -f -q -x lib2to3 -d /$library $library

cat > usr/lib/os-release <<END
PRETTY_NAME="Ubuntu $version LTS"
NAME="Ubuntu"
VERSION_ID="$version"
VERSION="$version LTS ($name)"
VERSION_CODENAME=$codename
ID=ubuntu
ID_LIKE=debian
UBUNTU_CODENAME=$codename
END
cat > etc/lsb-release <<END
DISTRIB_ID=Ubuntu
DISTRIB_RELEASE=$version
DISTRIB_CODENAME=$codename
DISTRIB_DESCRIPTION="Ubuntu $version LTS"
END

chmod -R go=u-w .
cp "$debian" "$draft"
tar --append --file "$draft" --format pax --numeric-owner ./etc/* ./usr/*/*
"""


def noble_tarball():
    """The stand-in for ubuntu@24.04."""
    return _ubuntu_tarball(version="24.04", name="Noble Numbat", codename="noble", python="3.12")


def jammy_tarball():
    """The stand-in for ubuntu@22.04."""
    return _ubuntu_tarball(version="22.04", name="Jammy Jellyfish", codename="jammy", python="3.10")


def _ubuntu_tarball(**release):
    require(
        os.geteuid() == 0 and shutil.which("mmdebstrap") and shutil.which("micromamba"),
        "root, mmdebstrap and micromamba",
    )

    arch = platform.machine()

    def build(draft):
        debian = cached(f"ubuntu-packages-{arch}", _DEBIAN, partial(mmdebstrap, _DEBIAN), ".tar")
        with tempfile.TemporaryDirectory() as folder:
            run_script(_UBUNTU, folder, **release, debian=str(debian), draft=str(draft))

    return cached(f"{release['codename']}-{arch}", (_DEBIAN, _UBUNTU, release), build, ".tar")


if __name__ == "__main__":  # To build it ahead of a test run, whose tests have a time limit.
    print(noble_tarball(), jammy_tarball())
