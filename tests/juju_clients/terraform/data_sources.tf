data "juju_model" "shop" {
  uuid = juju_model.shop.uuid
}

data "juju_machine" "first" {
  model_uuid = juju_model.shop.uuid
  machine_id = juju_machine.first.machine_id
}

data "juju_application" "blog" {
  model_uuid = juju_model.shop.uuid
  name       = juju_application.blog.name
}

data "juju_offer" "db" {
  url = juju_offer.db.url
}

data "juju_secret" "token" {
  model_uuid = juju_model.shop.uuid
  name       = juju_secret.token.name
}

data "juju_storage_pool" "scratch" {
  model_uuid = juju_model.shop.uuid
  name       = juju_storage_pool.scratch.name
}
