credentials:
  local:
    other:
      auth-type: empty
