# Each resource that both versions of the provider have for machine models.

variable "updated" {
  default = false
}

resource "juju_cloud" "lab" {
  name       = "lab"
  type       = "maas"
  auth_types = ["oauth1"]
  endpoint   = var.updated ? "http://127.0.0.1:9/other" : "http://127.0.0.1:9/MAAS"
}

resource "juju_credential" "lab" {
  name       = "key"
  auth_type  = "oauth1"
  attributes = { maas-oauth = var.updated ? "a:b:d" : "a:b:c" }
  cloud { name = juju_cloud.lab.name }
}

resource "juju_model" "shop" {
  name        = "shop"
  constraints = var.updated ? "mem=2048M" : "mem=1024M"
  config      = { update-status-hook-interval = var.updated ? "20m" : "10m" }
  annotations = { team = var.updated ? "sales" : "web" }
  cloud {
    name   = "local"
    region = "localhost"
  }
}

resource "juju_model" "data" {
  name = "data"
  cloud { name = "local" }
}

resource "juju_ssh_key" "ann" {
  model_uuid = juju_model.shop.uuid
  payload    = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8g ann@home"
}

resource "juju_storage_pool" "scratch" {
  model_uuid       = juju_model.shop.uuid
  name             = "scratch"
  storage_provider = "rootfs"
  attributes       = { purpose = var.updated ? "drafts" : "pages" }
}

resource "juju_machine" "first" {
  model_uuid        = juju_model.shop.uuid
  name              = "first"
  annotations       = { rack = var.updated ? "2" : "1" }
  wait_for_hostname = true
  lifecycle { ignore_changes = [wait_for_hostname] }
}

resource "juju_application" "blog" {
  model_uuid         = juju_model.shop.uuid
  name               = "blog"
  machines           = [juju_machine.first.machine_id]
  trust              = var.updated
  config             = var.updated ? { title = "News" } : { title = "Notes", workers = 4 }
  storage_directives = { pages = "${juju_storage_pool.scratch.name},1M" }
  charm {
    name     = "blog"
    channel  = "latest/stable"
    base     = "ubuntu@22.04"
    revision = var.updated ? 2 : 1
  }
  expose { cidrs = var.updated ? "10.0.0.0/8" : null }
}

resource "juju_application" "monitor" {
  model_uuid = juju_model.shop.uuid
  name       = "monitor"
  charm { name = "monitor" }
}

resource "juju_application" "db" {
  model_uuid = juju_model.data.uuid
  name       = "db"
  units      = var.updated ? 2 : 1
  resources  = { seed = var.updated ? "2" : "1" }
  charm {
    name    = "db"
    channel = "14/stable"
    base    = "ubuntu@24.04"
  }
}

resource "juju_integration" "monitor" {
  model_uuid = juju_model.shop.uuid
  application { name = juju_application.blog.name }
  application { name = juju_application.monitor.name }
}

resource "juju_offer" "db" {
  model_uuid       = juju_model.data.uuid
  application_name = juju_application.db.name
  endpoints        = ["sql"]
}

resource "juju_integration" "db" {
  model_uuid = juju_model.shop.uuid
  application {
    name     = juju_application.blog.name
    endpoint = "sql"
  }
  application { offer_url = juju_offer.db.url }
}

resource "juju_secret" "token" {
  model_uuid = juju_model.shop.uuid
  name       = "token"
  info       = var.updated ? "The second" : "The first"
  value      = { token = var.updated ? "two" : "one" }
}

resource "juju_access_secret" "token" {
  model_uuid   = juju_model.shop.uuid
  secret_id    = juju_secret.token.secret_id
  applications = [var.updated ? juju_application.monitor.name : juju_application.blog.name]
}

resource "juju_user" "ann" {
  name         = "ann"
  display_name = "Ann"
  password     = var.updated ? "second password" : "first password"
}

resource "juju_user" "bob" {
  name     = "bob"
  password = "third password"
}

resource "juju_access_model" "shop" {
  model_uuid = juju_model.shop.uuid
  access     = "write"
  users      = [juju_user.bob.name]
}

resource "juju_access_offer" "db" {
  offer_url = juju_offer.db.url
  consume   = [var.updated ? juju_user.bob.name : juju_user.ann.name]
  read      = [var.updated ? juju_user.ann.name : juju_user.bob.name]
}
