greet:
  description: Greets someone
  params:
    name: {type: string, default: world, description: Whom}
    times: {type: integer, description: How often}
give-up:
  description: Fails
linger:
  description: Logs, and runs until it is cancelled
