"""Version 2 of the Terraform provider manages each of its resources."""

from tests.juju_clients.terraform.lifecycle import Lifecycle

RECORDING = "terraform_2"


class TestVersion2(Lifecycle):
    provider, files = "TEST_PROVIDER_2", ("resources.tf", "version_2.tf")
