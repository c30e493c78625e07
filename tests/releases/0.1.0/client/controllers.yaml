controllers:
  local:
    uuid: b7ddc872-00eb-44bb-9143-e82c8d93b4a7
    api-endpoints:
    - 127.0.0.1:24312
    ca-cert: '-----BEGIN CERTIFICATE-----

      MIIBsjCCAVmgAwIBAgIUNGIDD+DUjhqpn1YlOPaE5bt9t8MwCgYIKoZIzj0EAwIw

      NjE0MDIGA1UEAwwrZ3JpZ3JpIGI3ZGRjODcyLTAwZWItNDRiYi05MTQzLWU4MmM4

      ZDkzYjRhNzAeFw0yNjEyMjQwMzI5MDZaFw00NjEyMjYwMzI5MDZaMDYxNDAyBgNV

      BAMMK2dyaWdyaSBiN2RkYzg3Mi0wMGViLTQ0YmItOTE0My1lODJjOGQ5M2I0YTcw

      WTATBgcqhkjOPQIBBggqhkjOPQMBBwNCAATbFfmZ2m/yAG9Hgpio313yywiZ1yJc

      x56185C7QN4VEfuE6eVbPOh2/ueZzTijXX4RSquzDxfaYlyJDP11pL07o0UwQzAd

      BgNVHQ4EFgQU3LABAHm7diexHvZbs4iZHodyojkwEgYDVR0TAQH/BAgwBgEB/wIB

      ADAOBgNVHQ8BAf8EBAMCAYYwCgYIKoZIzj0EAwIDRwAwRAIgEGJLUfgkVuVniiTW

      hCo3vhPEqr8rQga2bUd2oo1vwUUCIHcy2yyBLJatpskGudpkrFVybv2TeXQ0Efb6

      rqSR9W2W

      -----END CERTIFICATE-----

      '
    cloud: local
    region: localhost
    type: local
    agent-version: 3.6.9
  far:
    api-endpoints:
    - 127.0.0.1:24312
    ca-cert: '-----BEGIN CERTIFICATE-----

      MIIBsjCCAVmgAwIBAgIUNGIDD+DUjhqpn1YlOPaE5bt9t8MwCgYIKoZIzj0EAwIw

      NjE0MDIGA1UEAwwrZ3JpZ3JpIGI3ZGRjODcyLTAwZWItNDRiYi05MTQzLWU4MmM4

      ZDkzYjRhNzAeFw0yNjEyMjQwMzI5MDZaFw00NjEyMjYwMzI5MDZaMDYxNDAyBgNV

      BAMMK2dyaWdyaSBiN2RkYzg3Mi0wMGViLTQ0YmItOTE0My1lODJjOGQ5M2I0YTcw

      WTATBgcqhkjOPQIBBggqhkjOPQMBBwNCAATbFfmZ2m/yAG9Hgpio313yywiZ1yJc

      x56185C7QN4VEfuE6eVbPOh2/ueZzTijXX4RSquzDxfaYlyJDP11pL07o0UwQzAd

      BgNVHQ4EFgQU3LABAHm7diexHvZbs4iZHodyojkwEgYDVR0TAQH/BAgwBgEB/wIB

      ADAOBgNVHQ8BAf8EBAMCAYYwCgYIKoZIzj0EAwIDRwAwRAIgEGJLUfgkVuVniiTW

      hCo3vhPEqr8rQga2bUd2oo1vwUUCIHcy2yyBLJatpskGudpkrFVybv2TeXQ0Efb6

      rqSR9W2W

      -----END CERTIFICATE-----

      '
    uuid: b7ddc872-00eb-44bb-9143-e82c8d93b4a7
    agent-version: 3.6.9
    cloud: local
    region: localhost
current-controller: far
