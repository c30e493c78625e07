clouds:
  rack:
    type: maas
    auth-types:
    - oauth1
    endpoint: http://127.0.0.1:9/MAAS
    regions:
      one: {}
