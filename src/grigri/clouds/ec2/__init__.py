"""The `ec2` cloud: machines are Amazon EC2 instances, and volumes are EBS's."""

from grigri.clouds.ec2.cloud import Ec2Cloud

__all__ = ["Ec2Cloud"]
