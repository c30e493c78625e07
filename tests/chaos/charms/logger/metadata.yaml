name: logger
summary: A subordinate
description: It goes beside any principal.
subordinate: true
requires:
  host:
    interface: juju-info
    scope: container
