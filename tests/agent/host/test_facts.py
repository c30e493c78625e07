import socket
import struct

from grigri.agent.host.facts import default_gateways


def route(interface, destination, gateway, mask):
    to, via, bits = (
        f"{struct.unpack('=I', socket.inet_aton(each))[0]:08X}"
        for each in (destination, gateway, mask)
    )
    return f"{interface}\t{to}\t{via}\t0003\t0\t0\t0\t{bits}\t0\t0\t0"


def test_only_default_routes_give_gateways_and_the_preferred_comes_first():
    lines = [
        "Iface\tDestination\tGateway\tFlags\tRefCnt\tUse\tMetric\tMask\tMTU\tWindow\tIRTT",
        route("eth1", "0.0.0.0", "10.0.1.1", "0.0.0.0"),
        route("eth1", "0.0.0.0", "10.0.1.2", "0.0.0.0"),
        route("ppp0", "0.0.0.0", "0.0.0.0", "0.0.0.0"),
        route("eth0", "10.9.0.0", "10.0.0.1", "255.255.0.0"),
    ]
    assert list(default_gateways("\n".join(lines)).items()) == [("eth1", "10.0.1.1"), ("ppp0", "")]
