name: blog
summary: Has options, a resource, storage and endpoints, and fails on request
description: For tests
provides:
  site: {interface: http}
requires:
  sql: {interface: sql}
peers:
  ring: {interface: ring}
resources:
  theme: {type: file, filename: theme.txt, description: How it looks}
storage:
  posts:
    type: filesystem
    multiple: {range: 0-3}
