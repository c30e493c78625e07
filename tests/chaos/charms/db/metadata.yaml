name: db
summary: Tells each client its address
description: What the other charms here are related to, as a database or as a cache.
provides:
  server:
    interface: server
