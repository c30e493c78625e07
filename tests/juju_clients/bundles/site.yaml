default-base: ubuntu@24.04
applications:
  blog:
    charm: ../charms/blog
    num_units: 2
    to: ["0", db/0]
    trust: true
    expose: true
    options: {title: bundled, workers: 2}
    resources: {theme: ./theme.txt}
    annotations: {gui-x: "10"}
  db:
    charm: db
    channel: 14/stable
    num_units: 1
    constraints: mem=512M
  shipper:
    charm: ../charms/shipper
machines:
  "0":
    annotations: {rack: r1}
relations:
  - [blog:sql, db:sql]
  - [shipper:host, blog:juju-info]
