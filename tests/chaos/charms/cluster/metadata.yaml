name: cluster
summary: Has peers and storage
description: Only its leader is active, and its message counts the peers.
peers:
  ring:
    interface: ring
storage:
  data:
    type: filesystem
    minimum-size: 1M
