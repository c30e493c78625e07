controllers:
  local:
    user: admin
    password: 68cc020c4b4b83454fced17f9a832fca
    last-known-access: superuser
  far:
    user: reader
    session: grigri-session-3c35abfb685c9fcc5912ca462004a8edacf3727c2bf53b2c
    last-known-access: login
    password: grigri-session-3c35abfb685c9fcc5912ca462004a8edacf3727c2bf53b2c
