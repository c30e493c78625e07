"""Machines as entities."""

from contextlib import suppress
from functools import lru_cache
from ipaddress import ip_address

from grigri.operations.status.entities.documents import agent_version, info_of
from grigri.store.records.machines import Machine
from grigri.wire.requests import Document

_COUNTED = {"cores": "cpu-cores", "cpu-power": "cpu-power", "mem": "mem", "root-disk": "root-disk"}


def machine_entity(machine: Machine) -> Document:
    return {
        "id": machine.id,
        "instance-id": machine.instance_id or "",
        "agent-status": info_of(machine.status, agent_version(machine)),
        "instance-status": info_of(machine.instance_status),
        "life": machine.life,
        "base": str(machine.base),
        "container-type": machine.id.split("/")[-2] if machine.parent else "",
        "constraints": str(machine.constraints),
        "hardware": " ".join(f"{key}={value}" for key, value in machine.hardware.items()),
        "hardware-characteristics": _hardware(machine.hardware),
        "jobs": ["JobHostUnits", *["JobManageModel"] * machine.runs_controller],
        "addresses": [_address(each) for each in machine.addresses],
        "network-interfaces": {
            name: {
                "ip-addresses": [address.partition("/")[0] for address in each.addresses],
                "mac-address": each.mac_address,
                "is-up": each.is_up,
            }
            for name, each in machine.interfaces.items()
        },
        "has-vote": machine.runs_controller,
        "wants-vote": machine.runs_controller,
        "hostname": machine.hostname,
    }


def _hardware(hardware: dict[str, str]) -> Document:
    typed: Document = {}
    for key, text in hardware.items():
        if key in _COUNTED and text.removesuffix("M").isdecimal():
            typed[_COUNTED[key]] = int(text.removesuffix("M"))
        else:
            typed[key] = text.split(",") if key == "tags" else text
    return typed


@lru_cache(maxsize=16_384)
def _address(text: str) -> Document:
    with suppress(ValueError):
        address = ip_address(text)
        scope = "public" if address.is_global else "local-cloud"
        return {"value": text, "type": f"ipv{address.version}", "scope": scope}
    return {"value": text, "type": "hostname", "scope": "public"}
