"""Version 1 of the Terraform provider manages each of its resources."""

from tests.juju_clients.terraform.lifecycle import Lifecycle

RECORDING = "terraform_1"


class TestVersion1(Lifecycle):
    provider, files = "TEST_PROVIDER_1", ("resources.tf",)
