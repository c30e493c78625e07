name: blog
summary: Needs a database
description: The buggy one assumes that relation data is there at joined.
requires:
  db:
    interface: server
