name: worker
summary: Has actions, storage, a payload and endpoints
description: For tests
provides:
  jobs: {interface: jobs}
requires:
  sql: {interface: sql}
storage:
  data:
    type: filesystem
    multiple: {range: 0-3}
payloads:
  daemon: {type: process}
