name: web
type: charm
summary: A web page that greets you and names the unit that served it
description: |
  Runs a small HTTP service under systemd, and offers it to proxies.

base: ubuntu@24.04
platforms:
  amd64:
  arm64:

assumes:
  - juju >= 3.1

parts:
  charm:
    source: .

provides:
  website:
    interface: http

config:
  options:
    greeting:
      type: string
      default: Hello
      description: The words that the page opens with.
    port:
      type: int
      default: 8000
      description: The TCP port to listen on.
