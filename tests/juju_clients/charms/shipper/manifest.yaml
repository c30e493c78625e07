bases:
  - {name: ubuntu, channel: "24.04"}
  - {name: ubuntu, channel: "22.04"}
