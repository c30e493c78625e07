applications:
  blog:
    options: {title: overlaid}
  db:
    channel: 14/edge
    constraints: mem=1G
    offers:
      shared:
        endpoints: [sql]
