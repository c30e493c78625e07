terraform {
  required_providers {
    juju = { source = "juju/juju" }
  }
}
