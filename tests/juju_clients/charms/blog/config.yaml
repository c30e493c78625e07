options:
  title: {type: string, default: untitled, description: What it is called}
  workers: {type: int, default: 1, description: How many serve}
  broken: {type: boolean, default: false, description: Whether config-changed fails}
