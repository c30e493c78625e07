name: shipper
summary: A subordinate
description: For tests
subordinate: true
requires:
  host: {interface: juju-info, scope: container}
