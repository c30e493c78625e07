import pytest

from grigri.clouds.ec2.ebs import volume_parameters
from grigri.domain.errors import Invalid


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ({}, {"VolumeType": "gp2", "Size": 2}),
        ({"volume-type": "cold-storage"}, {"VolumeType": "sc1", "Size": 125}),
        ({"volume-type": "io2", "iops": "200"}, {"VolumeType": "io2", "Size": 4, "Iops": 200}),
        ({"kms-key-id": "k"}, {"VolumeType": "gp2", "Size": 2, "Encrypted": True, "KmsKeyId": "k"}),
    ],
)
def test_a_size_is_rounded_up_to_what_the_type_allows(attributes, expected):
    assert volume_parameters(attributes, 1025) == expected


@pytest.mark.parametrize(
    ("attributes", "words"),
    [
        ({"speed": "1"}, 'no attribute "speed"'),
        ({"volume-type": "tape"}, 'no volume-type "tape"'),
        ({"volume-type": "provisioned-iops"}, "needs iops"),
        ({"volume-type": "gp3", "iops": "many"}, "whole number"),
        ({"iops": "100"}, "takes no iops"),
        ({"throughput": "200M"}, "takes no throughput"),
        ({"encrypted": "maybe"}, "true or false"),
        ({"encrypted": "false", "kms-key-id": "k"}, "needs encrypted=true"),
    ],
)
def test_attributes_that_ebs_would_refuse_are_refused(attributes, words):
    with pytest.raises(Invalid, match=words):
        volume_parameters(attributes, 1024)
