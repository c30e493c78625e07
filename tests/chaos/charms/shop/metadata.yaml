name: shop
summary: Needs a database and a cache
description: The buggy one works only if the database comes first.
requires:
  db:
    interface: server
  cache:
    interface: server
