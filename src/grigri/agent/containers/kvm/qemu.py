"""What QEMU needs of a host, and the service in which it runs one guest."""

import os
import shlex
import shutil
from collections.abc import Callable
from pathlib import Path

from grigri.agent.containers.kvm.network import BRIDGE, BRIDGE_UNIT, UPLINK, UPLINK_MAC, Port
from grigri.agent.containers.programs import install_packages, installing
from grigri.domain.constraints import Constraints
from grigri.domain.errors import Unsupported
from grigri.domain.frozen import frozen

DISK, SEED, MONITOR, ERRORS = "disk.qcow2", "seed.iso", "monitor", "qemu.log"

_DEFAULT_MEMORY = 1024


@frozen
class Platform:
    program: str
    packages: tuple[str, ...]
    machine: str
    emulated_cpu: str
    firmware: str = ""


_PLATFORMS = {
    "amd64": Platform("qemu-system-x86_64", ("qemu-system-x86",), "q35", "qemu64"),
    "arm64": Platform(
        "qemu-system-aarch64",
        ("qemu-system-arm", "qemu-efi-aarch64"),
        "virt,gic-version=max",
        "cortex-a72",
        "/usr/share/qemu-efi-aarch64/QEMU_EFI.fd",
    ),
}

# QEMU leaves the foreground once the guest runs, so a start that fails is seen to fail.
# A stop presses the power button, unless the monitor has been removed.
_SERVICE = """\
[Unit]
Description=grigri guest {machine}
Requires={bridge_unit}
After={bridge_unit}
[Service]
Type=forking
WorkingDirectory={folder}
PIDFile={folder}/pid
ExecStartPre=ip tuntap add {tap} mode tap
ExecStartPre=ip link set {tap} master {bridge} up
ExecStart={command}
ExecStop=sh -c '[ -p {monitor}.in -a -n "$$MAINPID" ] || exit 0; \\
  echo system_powerdown 1<>{monitor}.in; tail --pid=$$MAINPID -f /dev/null'
ExecStopPost=-ip link delete {tap}
StandardError=append:{folder}/{errors}
TimeoutStopSec=5min
Restart=on-abnormal
[Install]
WantedBy=multi-user.target
"""


def platform_of(arch: str) -> Platform:
    if arch not in _PLATFORMS:
        cause = f"its host is {arch}, and kvm containers need {' or '.join(_PLATFORMS)}"
        raise Unsupported(cause, cure="use an lxd container")
    return _PLATFORMS[arch]


def choose_accelerator(*, may_emulate: bool, devices: Path = Path("/dev")) -> str:
    """Refuses a host that cannot run a guest."""
    no_kvm = _fault(devices / "kvm")
    if no_kvm and not may_emulate:
        raise Unsupported(
            f"its host has no usable /dev/kvm ({no_kvm})",
            cure="use a host that can virtualise, or accept a much slower guest with "
            "'grigri model-config kvm-emulation=true' and 'grigri retry-provisioning'",
        )
    if no_tun := _fault(devices / "net/tun"):
        raise Unsupported(
            f"its host has no usable /dev/net/tun ({no_tun})",
            cure="load the tun module, and let the host open that device",
        )
    return "tcg" if no_kvm else "kvm"


def install_qemu(platform: Platform, progress: Callable[[str], None]) -> None:
    programs = (platform.program, "qemu-img", "genisoimage")
    if not all(map(shutil.which, programs)) or not Path(platform.firmware or "/").exists():
        progress("installing QEMU on its host")
        with installing("QEMU"):
            packages = (*platform.packages, "qemu-utils", "genisoimage")
            install_packages("--no-install-recommends", *packages)


def command_line(
    platform: Platform, accelerator: str, wanted: Constraints, port: Port, folder: Path
) -> list[str]:
    options = [
        ("-machine", platform.machine),
        ("-accel", accelerator),
        ("-cpu", "host" if accelerator == "kvm" else platform.emulated_cpu),
        ("-bios", platform.firmware),
        ("-smp", str(wanted.number("cores") or 1)),
        ("-m", f"{wanted.number('mem') or _DEFAULT_MEMORY}M"),
        ("-drive", f"file={folder / DISK},format=qcow2,if=virtio,discard=unmap"),
        ("-drive", f"file={folder / SEED},format=raw,if=virtio,readonly=on"),
        ("-netdev", f"tap,id=bridged,ifname={port.tap},script=no,downscript=no"),
        ("-device", f"virtio-net-pci,netdev=bridged,mac={port.mac},romfile="),
        ("-netdev", f"user,id=uplink,net={UPLINK},ipv6=off"),
        ("-device", f"virtio-net-pci,netdev=uplink,mac={UPLINK_MAC},romfile="),
        ("-device", "virtio-rng-pci"),
        ("-display", "none"),
        ("-serial", f"file:{folder}/console.log"),
        ("-monitor", f"pipe:{folder / MONITOR}"),
        ("-sandbox", "on"),
        ("-pidfile", f"{folder}/pid"),
    ]
    words = [word for option in options if option[1] for word in option]
    return [platform.program, "-nodefaults", "-no-user-config", "-daemonize", *words]


def service_text(machine: str, command: list[str], port: Port, folder: Path) -> str:
    return _SERVICE.format(
        machine=machine,
        command=shlex.join(command),
        folder=folder,
        tap=port.tap,
        bridge=BRIDGE,
        bridge_unit=BRIDGE_UNIT,
        monitor=MONITOR,
        errors=ERRORS,
    )


def _fault(device: Path) -> str | None:
    try:
        os.close(os.open(device, os.O_RDWR))
    except OSError as error:
        return "it is missing" if isinstance(error, FileNotFoundError) else error.strerror
    return None
