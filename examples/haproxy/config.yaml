options:
  stats-password:
    type: secret
    description: A secret with a `password`. With it, the user admin can read the page /stats.
