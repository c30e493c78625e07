"""What clients and operations know of Amazon EC2."""

import os
from collections.abc import Iterator
from pathlib import Path

from grigri.charms.documents import read_text
from grigri.clouds.descriptor import (
    CredentialForm,
    Descriptor,
    FoundCredential,
    Warn,
    config_path,
    regions,
    user_name,
)
from grigri.clouds.ec2.ebs import volume_parameters
from grigri.domain.cloud_definitions import CloudDefinition, Credential
from grigri.domain.errors import Invalid, quoted
from grigri.domain.storage import DEFAULT_SIZE_MIB, StorageProvider

_REGIONS = (
    "us-east-1 us-east-2 us-west-1 us-west-2 ca-central-1 eu-west-1 eu-west-2 eu-west-3 "
    "eu-central-1 eu-central-2 eu-north-1 eu-south-1 eu-south-2 af-south-1 ap-east-1 "
    "ap-south-1 ap-south-2 ap-southeast-1 ap-southeast-2 ap-southeast-3 ap-southeast-4 "
    "ap-northeast-1 ap-northeast-2 ap-northeast-3 me-south-1 me-central-1 sa-east-1 "
    "ap-east-2 ap-southeast-5 ap-southeast-6 ap-southeast-7 ca-west-1 il-central-1 "
    "mx-central-1 sa-west-1"
)


def _partition(name: str, description: str, region_names: str) -> CloudDefinition:
    return CloudDefinition(name, "ec2", regions(region_names), description, ("access-key",))


def _find_credentials(warn: Warn) -> Iterator[FoundCredential]:
    environment = {key.lower(): value for key, value in os.environ.items()}
    config = _read_profiles(config_path("AWS_CONFIG_FILE", ".aws/config"))
    region = config.get("default", {}).get("region", "")
    profiles = _read_profiles(config_path("AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials"))
    if environment.get("aws_access_key_id"):
        profiles.setdefault(user_name(), environment)
    for name, values in sorted(profiles.items()):
        key, secret = (values.get(f"aws_{part}") for part in ("access_key_id", "secret_access_key"))
        if not (key and secret):
            warn(f"the aws profile {quoted(name)} lacks aws_access_key_id or aws_secret_access_key")
        elif values.get("aws_session_token"):
            warn(f"the aws profile {quoted(name)} is left out, as its key is a temporary one")
        else:
            own = values.get("region") or config.get(f"profile {name}", {}).get("region")
            credential = Credential(name, "access-key", {"access-key": key, "secret-key": secret})
            yield FoundCredential(f"aws credential {quoted(name)}", credential, own or region)


def _read_profiles(path: Path) -> dict[str, dict[str, str]]:
    import configparser  # slow to import

    if not os.path.exists(path):
        return {}
    parser = configparser.RawConfigParser(
        strict=False, inline_comment_prefixes=("#", ";"), default_section=""
    )
    try:
        # An indented line would otherwise continue the value above it.
        parser.read_file(line.strip() for line in read_text(path).split("\n"))
    except configparser.ParsingError as error:
        line = getattr(error, "lineno", None) or error.errors[0][0]
        raise Invalid(
            f"{quoted(path, 300)}, line {line}: expected [PROFILE], or KEY = VALUE under one"
        ) from None
    return {
        name.strip(): {key: value.strip("\"'") for key, value in parser.items(name)}
        for name in parser.sections()
    }


DESCRIPTOR = Descriptor(
    "grigri.clouds.ec2.cloud:Ec2Cloud",
    extra="aws",
    public_clouds=(
        _partition("aws", "Amazon Web Services", _REGIONS),
        _partition("aws-china", "Amazon China", "cn-north-1 cn-northwest-1"),
        _partition("aws-gov", "Amazon (USA Government)", "us-gov-west-1 us-gov-east-1"),
    ),
    credential_forms={"access-key": CredentialForm(("access-key", "secret-key"))},
    find_credentials=_find_credentials,
    settings={"vpc-id": "The VPC for machines, in place of the region's default one"},
    environment=("AWS_CA_BUNDLE", "AWS_EC2_METADATA_DISABLED"),
    storage=StorageProvider(
        "ebs",
        pools={"ebs-ssd": {"volume-type": "ssd"}},
        check_pool=lambda attributes: volume_parameters(attributes, DEFAULT_SIZE_MIB),
    ),
)
