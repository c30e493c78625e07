credentials:
  rack:
    default-region: one
    key:
      auth-type: oauth1
      maas-oauth: a:b:c
