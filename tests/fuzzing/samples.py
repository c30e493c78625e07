"""Sound documents that use most of their formats, and further words that the formats know."""

import yaml

BUNDLE = yaml.safe_load("""
default-base: ubuntu@24.04
saas: {far: {url: admin/shop.db}}
machines: {"0": {constraints: mem=2G}, "1": {series: noble}}
applications:
  web: {charm: web, num_units: 3, to: ["1", "lxd:db"], expose: true, annotations: {x: "1"}}
  db:
    {charm: "ch:db", channel: 14/edge, revision: 3, num_units: 2, to: ["lxd:0", new],
     constraints: cores=2, bindings: {"": alpha}, storage: {data: 1G}, resources: {tool: 2}}
  plain: {charm: plain, num_units: 1, to: [db/0], options: {size: 3, note: "include-file://note"}}
  sidecar: {charm: sidecar, trust: true}
relations: [[web, "db:sql"], [sidecar, web]]
""")
OVERLAY = yaml.safe_load("""
applications:
  plain: {options: {size: null, note: "include-base64://note"}}
  sidecar: null
  db:
    offers: {orders: {endpoints: [sql], acl: {admin: admin}}}
    exposed-endpoints: {sql: {expose-to-cidrs: [10.0.0.0/8], expose-to-spaces: [alpha]}}
relations: [["web:data", far]]
""")
BUNDLE_WORDS = (
    *("services", "scale", "bundle", "kubernetes", "base", "devices", "placement", "./", "kvm:"),
    *("include-file://", "include-base64://", "local:", "sha256:", "web/1"),
)

_METADATA = yaml.safe_load("""
name: db
summary: A database
description: It keeps things.
subordinate: false
assumes: ["juju >= 3.1", {any-of: [juju, {all-of: ["juju < 4"]}]}]
provides: {sql: {interface: sql, limit: 2, optional: true}}
requires: {logs: syslog, host: {interface: juju-info, scope: container}}
peers: {ring: {interface: ring}}
extra-bindings: {admin: null}
storage:
  data: {type: filesystem, location: /srv, minimum-size: 1G, multiple: {range: 1-3}}
  disk: {type: block, read-only: true, shared: false}
resources: {tool: {type: file, filename: tool.tgz}}
""")
_CONFIG = yaml.safe_load("""
options:
  size: {type: int, default: 1, description: How many}
  share: {type: float, default: 0.5}
  note: {type: string, default: x}
  loud: {type: boolean, default: true}
  key: {type: secret}
""")
_ACTIONS = yaml.safe_load("""
backup:
  description: Back up
  parallel: true
  execution-group: slow
  params:
    to: {type: string, pattern: "^x", enum: [x], minLength: 1}
    file: {type: object, properties: {level: {type: integer, default: 3, multipleOf: 1}}}
  required: [to]
  additionalProperties: false
""")
_PROJECT = yaml.safe_load("""
type: charm
title: DB
links: {contact: [team], issues: tracker}
parts:
  charm: {plugin: uv, source: ., after: [files], prime: [-tests]}
  files: {plugin: dump, source: ., organize: {a: b}, build-environment: [{A: b}]}
""")
_BASE = {"name": "ubuntu", "channel": "24.04", "architectures": ["amd64"]}
_PLATFORMS = {"amd64": None, "other": {"build-on": ["amd64"], "build-for": ["arm64"]}}
CHARMS = [
    {
        "metadata.yaml": _METADATA | {"series": ["noble"]},
        "config.yaml": _CONFIG,
        "actions.yaml": _ACTIONS,
        "manifest.yaml": {"bases": [_BASE]},
        "lxd-profile.yaml": {"config": {"security.nesting": "true"}, "devices": {}},
    },
    {
        "charmcraft.yaml": _METADATA
        | _PROJECT
        | {"base": "ubuntu@24.04", "platforms": _PLATFORMS, "config": _CONFIG, "actions": _ACTIONS}
    },
    {
        "charmcraft.yaml": _PROJECT | {"bases": [{"build-on": [_BASE], "run-on": [_BASE]}]},
        "metadata.yaml": _METADATA,
    },
]
CHARM_WORDS = (
    *("containers", "devices", "extensions", "terms", "k8s-api", "oci-image", "ubuntu@22.04:amd64"),
    *("all", "1+", "$ref", "$schema", "$id", "#", "items", "patternProperties", "allOf", "not"),
)

USER_DATA = yaml.safe_load("""
bootcmd: [echo early]
preruncmd: [[touch, a b], null]
postruncmd: ["cat <<END\\nlate\\nEND"]
packages: [jq, [curl, "8.5"], {snap: [lxd]}, {apt: [[git, "1"]]}]
users: [default, "a,b", {name: ubuntu, sudo: false, ssh_authorized_keys: [own]}]
ssh_authorized_keys: [other]
write_files: [{path: motd, content: hello, permissions: "0644"}]
""")
USER_DATA_WORDS = ("runcmd", "ssh-authorized-keys", "GRIGRI_STEP", "<<", "1:30", "2001-01-01")
