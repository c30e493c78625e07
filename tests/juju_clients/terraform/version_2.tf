# What only version 2 of the provider has.

resource "juju_model" "net" {
  name = "net"
  cloud { name = "local" }
}

resource "juju_machine" "net" {
  model_uuid        = juju_model.net.uuid
  wait_for_hostname = true
  lifecycle { ignore_changes = [wait_for_hostname] }
}

resource "juju_space" "inner" {
  model_uuid = juju_model.net.uuid
  name       = "inner"
}

data "juju_space" "inner" {
  model_uuid = juju_model.net.uuid
  name       = juju_space.inner.name
}

data "juju_subnets" "all" {
  model_uuid = juju_machine.net.model_uuid
}

resource "juju_subnet" "first" {
  model_uuid = juju_model.net.uuid
  cidr       = one(keys(data.juju_subnets.all.subnets))
  space_name = var.updated ? "alpha" : juju_space.inner.name
}

resource "juju_application" "bound" {
  model_uuid        = juju_model.net.uuid
  name              = "bound"
  units             = 0
  endpoint_bindings = [{ endpoint = var.updated ? null : "sql", space = juju_space.inner.name }]
  charm { name = "blog" }
}

resource "juju_action" "greet" {
  model_uuid       = juju_model.shop.uuid
  application_name = juju_application.blog.name
  unit             = "blog/leader"
  action_name      = "greet"
  args             = { name = "Ann" }
}

data "juju_action" "greet" {
  model_uuid = juju_model.shop.uuid
  action_id  = juju_action.greet.action_id
}
