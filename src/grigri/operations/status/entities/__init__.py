"""A model as flat entities with the keys of Juju's AllWatcher, all from one snapshot."""
