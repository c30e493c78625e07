"""The `ec2` cloud: machines are Amazon EC2 instances, and volumes are EBS's."""
