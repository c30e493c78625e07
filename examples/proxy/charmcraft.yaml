name: proxy
type: charm
summary: A round-robin reverse proxy
description: |
  Passes each connection to the next unit of the related applications,
  and skips units that do not answer.

base: ubuntu@24.04
platforms:
  amd64:
  arm64:

assumes:
  - juju >= 3.1

parts:
  charm:
    plugin: python
    source: .

requires:
  backend:
    interface: http

actions:
  fetch:
    description: Fetch the page through the proxy.

config:
  options:
    port:
      type: int
      default: 8080
      description: The TCP port to listen on.
