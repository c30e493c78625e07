name: wiki
summary: Needs a database
description: The buggy one cleans nothing up when the relation is broken.
requires:
  db:
    interface: server
