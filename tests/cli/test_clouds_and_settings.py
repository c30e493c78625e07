"""Settings, clouds and constraints in the forms that Juju takes and prints, on the simulation."""

import json

import pytest

from grigri.domain.cloud_definitions import CloudDefinition, Region
from grigri.wire.clouds import AddCloud
from grigri.wire.models import AddModel, GetModelConfig
from tests.support.in_process import connect

pytestmark = pytest.mark.parametrize("store_url", ["sqlite"], indirect=True)

RACK = "{type: lxd, endpoint: 'https://127.0.0.1:9'}"


@pytest.fixture
def cli(world, run, monkeypatch, tmp_path):
    """With `file`, the line's "FILE" holds that text."""
    command = connect(world, run, monkeypatch)

    def cli(*line, file="", code=0):
        (path := tmp_path / "file.yaml").write_text(file)
        done = command(*(path if word == "FILE" else word for word in line))
        assert done.code == code, done.err
        return done

    return cli


@pytest.mark.parametrize("form", ["yaml", "json"])
def test_settings_commands_read_their_own_output(cli, form):
    for command, pair in (
        ("model-config", "resource-tags=team=1.10"),
        ("model-defaults", "resource-tags=team=1.10"),
        ("controller-config", "model-logs-size=1G"),
    ):
        cli(command, pair)
        printed = cli(command, "--format", form).out
        cli(command, "--reset", pair.partition("=")[0])
        assert cli(command, "--file", "FILE", "--ignore-read-only-fields", file=printed).err == ""
        assert cli(command, "--format", form).out == printed


def test_a_regions_defaults_are_read_back_only_for_that_region(world, cli):
    world.call(AddCloud(CloudDefinition("rack", "simulated", (Region("east"),))))
    cli("model-defaults", "rack/east", "extra-info=a")
    printed = cli("model-defaults", "--format", "yaml").out
    cli("model-defaults", "rack/east", "--reset", "extra-info")
    assert '"east" are set only with' in cli("model-defaults", "--file", "FILE", file=printed).err
    assert cli("model-defaults", "--format", "yaml").out != printed
    assert cli("model-defaults", "--region", "rack/east", "--file", "FILE", file=printed).err == ""
    assert cli("model-defaults", "--format", "yaml").out == printed
    assert 'no cloud "nosuch"' in cli("model-defaults", "--region", "nosuch/east", code=1).err


def test_a_tag_may_have_the_name_of_a_level_of_defaults(cli):
    cli("model-defaults", "--file", "FILE", file="resource-tags: {controller: a, team: b}")
    assert "controller=a team=b" in cli("model-defaults", "resource-tags").out


def test_model_config_takes_jujus_forms(cli):
    text = """
    default-base: {value: ubuntu@22.04/stable, source: model}
    default-series: {value: jammy, source: model}
    lxd-snap-channel: 5.21
    max-status-history-size: 0
    resource-tags: [a=b, c=]
    secret-backend: ""
    """
    assert cli("model-config", "--file", "FILE", file=text).err == ""
    keys = ("default-series", "lxd-snap-channel", "max-status-history-size", "resource-tags")
    assert [cli("model-config", key).out for key in keys] == [
        "jammy\n",
        "5.21\n",
        "0\n",
        "a=b c=\n",
    ]
    cli("model-config", "--file", "FILE", file="resource-tags: [a]", code=1)
    cli("model-config", "default-series=jammy", "default-base=ubuntu@24.04", code=1)


def test_default_series_is_another_name_for_default_base(world, cli):
    cli("model-config", "default-series=jammy", "num-container-provision-workers=1")
    assert cli("model-config", "default-base").out == "ubuntu@22.04\n"
    assert cli("model-config", "--reset", "default-series").err == ""
    assert cli("model-config", "default-base").out == "\n"
    cli("model-defaults", "default-series=noble")
    cli("model-config", "--reset", "default-series")
    assert cli("model-config", "default-series").out == "noble\n"
    cli("model-defaults", "--reset", "default-series")
    world.call(AddCloud(CloudDefinition("rack", "simulated", config={"default-series": "focal"})))
    world.call(AddModel("old", "rack"))
    assert world.call(GetModelConfig(), model="old")["default-base"].value == "ubuntu@20.04"


def test_controller_config_takes_what_juju_lists_by_default(cli):
    text = """
    allow-model-access: false
    audit-log-capture-args: false
    audit-log-max-size: 300M
    controller-api-port: 0
    http-server-read-timeout: 0s
    http-server-write-timeout: 0s
    idle-connection-timeout: 30s
    public-dns-address: ""
    ssh-max-concurrent-connections: 100
    ssh-server-port: 17022
    """
    assert cli("controller-config", "--file", "FILE", file=text).err.count("has no effect") == 10
    assert "not supported" in cli("controller-config", "allow-model-access=true", code=1).err


def test_constraints_take_jujus_forms(cli):
    cli("set-model-constraints", r"root-disk-source=fast\ disks root-disk=.5T allocate-public-ip=0")
    assert cli("model-constraints").out == (
        "root-disk=524288M root-disk-source=fast\\ disks allocate-public-ip=false\n"
    )


def test_a_files_only_cloud_needs_no_name(cli):
    add = ("add-cloud", "--client", "-f", "FILE")
    assert "has 2 clouds" in cli(*add, file=f"clouds: {{a: {RACK}, b: {RACK}}}", code=2).err
    assert 'Cloud "rack" successfully added' in cli(*add, file=f"clouds: {{rack: {RACK}}}").err
    assert "no cloud name" in cli("add-cloud", "--client", code=2).err


@pytest.mark.parametrize("kind", ["interactive", "certificate"])
def test_an_lxd_credential_that_cannot_work_is_refused_at_once(cli, kind):
    cli("add-cloud", "rack", "FILE", "--client", file=f"clouds: {{rack: {RACK}}}")
    text = f"credentials: {{rack: {{me: {{auth-type: {kind}, trust-password: hunter2}}}}}}"
    error = cli("add-credential", "rack", "--client", "-f", "FILE", file=text, code=1).err
    assert "cert" in error and "hunter2" not in error


def test_settings_for_a_region_that_a_cloud_lacks_are_warned_of(cli):
    text = "clouds: {a: {type: lxd, regions: {east: }, region-config: {east: , eats: }}}"
    warnings = cli("add-cloud", "a", "FILE", "--client", file=text).err
    assert "region-config.eats" in warnings and "region-config.east" not in warnings


def test_show_cloud_describes_its_types_settings_when_asked(cli):
    show = ("show-cloud", "aws", "--client")
    assert "vpc-id" not in cli(*show).out
    assert "specific to ec2 clouds are:\nvpc-id:\n" in cli(*show, "--include-config").out
    (document,) = json.loads(cli(*show, "--include-config", "--format", "json").out)
    assert document["cloud-config"]["vpc-id"]["type"] == "string"
