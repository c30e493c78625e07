"""What is refused before a controller is made, stopped or started."""

import pytest

from grigri.client import ClientFiles


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("stop-controller far", "sudo systemctl stop grigri-controller.service"),
        ("start-controller far --enable-service", "sudo systemctl start grigri-controller.service"),
        ("stop-controller near", '"near" not found'),
        ("stop-controller far -c near", "two controllers"),
        ("start-controller far --enable-service --disable-service", "cannot both"),
        ("bootstrap --config api-port=65536", "not between 1 and 65535"),
        ("bootstrap --config api-port=https", "cannot set api-port"),
        ("bootstrap --config api-address=localhost", "not an IPv4 address"),
        ("bootstrap --config api-address=224.0.0.1", "not an IPv4 address"),
        ("bootstrap manual/127.0.0.1 --config api-address=127.0.0.1", "cannot reach api-address"),
        ("bootstrap manual/127.0.0.1 --enable-service", "always a service"),
    ],
)
def test_a_refusal_is_one_line_and_makes_nothing(run, data, line, words):
    ClientFiles().add_controller("far", {"uuid": "1"}, {}, {}, None)
    done = run(*line.split())
    [error] = done.err.splitlines()
    assert done.code and error.startswith("ERROR ") and words in error
    assert not (data / "controllers").exists()
