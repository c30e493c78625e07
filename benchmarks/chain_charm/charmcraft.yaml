name: chain
type: charm
summary: Each of its hooks makes the next one due
description: Counts in its peer relation's application data, up to the option `until`.
base: ubuntu@24.04
platforms:
  amd64:
  arm64:
parts:
  charm:
    source: .
peers:
  ring:
    interface: ring
config:
  options:
    until:
      type: int
      default: 0
      description: The count at which the chain ends.
