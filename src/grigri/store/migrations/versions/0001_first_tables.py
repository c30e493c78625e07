"""First tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "answers",
        sa.Column("key_hash", sa.Text(), nullable=False),
        sa.Column("time", sa.Double(), nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("key_hash", name=op.f("pk_answers")),
    )
    op.create_index(op.f("ix_answers_time"), "answers", ["time"], unique=False)
    op.create_table(
        "audit_entries",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("time", sa.Double(), nullable=False),
        sa.Column("user", sa.Text(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("request", sa.Text(), nullable=False),
        sa.Column("arguments", sa.Text(), nullable=False),
        sa.Column("refusal", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_audit_entries")),
    )
    op.create_index(
        op.f("ix_audit_entries_user_refusal_id"),
        "audit_entries",
        ["user", "refusal", "id"],
        unique=False,
    )
    op.create_table(
        "blobs",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("uploaded", sa.Double(), nullable=False),
        sa.Column("complete", sa.Boolean(), nullable=False),
        sa.Column("charm", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("digest", name=op.f("pk_blobs")),
    )
    op.create_table(
        "clouds",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("definition", sa.Text(), nullable=False),
        sa.Column("users", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_clouds")),
    )
    op.create_table(
        "controller_settings",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_controller_settings")),
    )
    op.create_table(
        "health_checks",
        sa.Column("token", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("token", name=op.f("pk_health_checks")),
    )
    op.create_table(
        "nodes",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("since", sa.Double(), nullable=False),
        sa.Column("on_machine", sa.Boolean(), nullable=False),
        sa.Column("fence", sa.BigInteger(), nullable=False),
        sa.Column("addresses", sa.Text(), nullable=False),
        sa.Column("pid", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_nodes")),
    )
    op.create_table(
        "sites",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("spec", sa.Text(), nullable=False),
        sa.Column("owner", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_sites")),
    )
    op.create_table(
        "users",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("password_hash", sa.Text(), nullable=False),
        sa.Column("access", sa.Text(), nullable=False),
        sa.Column("display_name", sa.Text(), nullable=False),
        sa.Column("created", sa.Double(), nullable=False),
        sa.Column("last_login", sa.Double(), nullable=True),
        sa.Column("disabled", sa.Boolean(), nullable=False),
        sa.Column("removed", sa.Boolean(), nullable=False),
        sa.Column("invitation", sa.Text(), nullable=True),
        sa.Column("sessions", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_users")),
    )
    op.create_table(
        "blob_chunks",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["digest"], ["blobs.digest"], name=op.f("fk_blob_chunks_digest"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("digest", "number", name=op.f("pk_blob_chunks")),
    )
    op.create_table(
        "controller",
        sa.Column("uuid", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("site", sa.Text(), nullable=False),
        sa.Column("ca_cert", sa.Text(), nullable=False),
        sa.Column("ca_key", sa.Text(), nullable=False),
        sa.Column("boot_key", sa.LargeBinary(), nullable=False),
        sa.Column("model_defaults", sa.Text(), nullable=False),
        sa.Column("region_defaults", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["site"], ["sites.name"], name=op.f("fk_controller_site")),
        sa.PrimaryKeyConstraint("uuid", name=op.f("pk_controller")),
    )
    op.create_table(
        "credentials",
        sa.Column("cloud", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("credential", sa.Text(), nullable=False),
        sa.Column("owner", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["cloud"], ["clouds.name"], name=op.f("fk_credentials_cloud")),
        sa.PrimaryKeyConstraint("cloud", "owner", "name", name=op.f("pk_credentials")),
    )
    op.create_table(
        "models",
        sa.Column("uuid", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("site", sa.Text(), nullable=False),
        sa.Column("since", sa.Double(), nullable=False),
        sa.Column("config", sa.Text(), nullable=False),
        sa.Column("constraints", sa.Text(), nullable=False),
        sa.Column("life", sa.Text(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("restored", sa.BigInteger(), nullable=False),
        sa.Column("users", sa.Text(), nullable=False),
        sa.Column("disabled", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["owner"], ["users.name"], name=op.f("fk_models_owner")),
        sa.ForeignKeyConstraint(["site"], ["sites.name"], name=op.f("fk_models_site")),
        sa.PrimaryKeyConstraint("uuid", name=op.f("pk_models")),
        sa.UniqueConstraint("owner", "name", name=op.f("uq_models_owner_name")),
    )
    op.create_table(
        "presences",
        sa.Column("fence", sa.BigInteger(), nullable=False),
        sa.Column("node", sa.Text(), nullable=False),
        sa.Column("beats", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["node"], ["nodes.id"], name=op.f("fk_presences_node"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("fence", name=op.f("pk_presences")),
        sa.UniqueConstraint("node", name=op.f("uq_presences_node")),
    )
    op.create_table(
        "retired_tokens",
        sa.Column("token", sa.Text(), nullable=False),
        sa.Column("site", sa.Text(), nullable=False),
        sa.Column("model_uuid", sa.Text(), nullable=False),
        sa.Column("machine", sa.Text(), nullable=False),
        sa.Column("retired", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["site"], ["sites.name"], name=op.f("fk_retired_tokens_site")),
        sa.PrimaryKeyConstraint("token", name=op.f("pk_retired_tokens")),
    )
    op.create_index(
        op.f("ix_retired_tokens_model_uuid_machine"),
        "retired_tokens",
        ["model_uuid", "machine"],
        unique=False,
    )
    op.create_table(
        "retired_volumes",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("site", sa.Text(), nullable=False),
        sa.Column("retired", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["site"], ["sites.name"], name=op.f("fk_retired_volumes_site"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_retired_volumes")),
    )
    op.create_table(
        "uploads",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("user", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["digest"], ["blobs.digest"], name=op.f("fk_uploads_digest"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("digest", "user", name=op.f("pk_uploads")),
    )
    op.create_table(
        "charms",
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("meta", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["digest"], ["blobs.digest"], name=op.f("fk_charms_digest")),
        sa.ForeignKeyConstraint(
            ["model"], ["models.uuid"], name=op.f("fk_charms_model"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("model", "url", name=op.f("pk_charms")),
    )
    op.create_table(
        "counters",
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("next", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["model"], ["models.uuid"], name=op.f("fk_counters_model"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("model", "name", name=op.f("pk_counters")),
    )
    op.create_table(
        "jobs",
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("due", sa.Double(), nullable=False),
        sa.Column("serial", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["model"], ["models.uuid"], name=op.f("fk_jobs_model"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("model", "kind", "subject", name=op.f("pk_jobs")),
    )
    op.create_index(op.f("ix_jobs_due"), "jobs", ["due"], unique=False)
    op.create_index(op.f("ix_jobs_model_kind_due"), "jobs", ["model", "kind", "due"], unique=False)
    op.create_table(
        "leases",
        sa.Column("model_uuid", sa.Text(), nullable=False),
        sa.Column("fence", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["fence"], ["presences.fence"], name=op.f("fk_leases_fence"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["model_uuid"], ["models.uuid"], name=op.f("fk_leases_model_uuid"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("model_uuid", name=op.f("pk_leases")),
    )
    op.create_table(
        "log_entries",
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("time", sa.Double(), nullable=False),
        sa.Column("entity", sa.Text(), nullable=False),
        sa.Column("level", sa.BigInteger(), nullable=False),
        sa.Column("module", sa.Text(), nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["model"], ["models.uuid"], name=op.f("fk_log_entries_model"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("model", "id", name=op.f("pk_log_entries")),
    )
    op.create_table(
        "machines",
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("parent", sa.Text(), nullable=True),
        sa.Column("base", sa.Text(), nullable=False),
        sa.Column("constraints", sa.Text(), nullable=False),
        sa.Column("directive", sa.Text(), nullable=True),
        sa.Column("site", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("instance_status", sa.Text(), nullable=False),
        sa.Column("life", sa.Text(), nullable=False),
        sa.Column("forced", sa.Boolean(), nullable=False),
        sa.Column("up", sa.Boolean(), nullable=False),
        sa.Column("failed", sa.Boolean(), nullable=False),
        sa.Column("due", sa.BigInteger(), nullable=False),
        sa.Column("token", sa.Text(), nullable=True),
        sa.Column("attempts", sa.BigInteger(), nullable=False),
        sa.Column("retry_at", sa.Double(), nullable=False),
        sa.Column("instance_id", sa.Text(), nullable=True),
        sa.Column("boot_deadline", sa.Double(), nullable=True),
        sa.Column("zone", sa.Text(), nullable=False),
        sa.Column("full_zones", sa.Text(), nullable=False),
        sa.Column("boot_warning", sa.Text(), nullable=False),
        sa.Column("troubles", sa.Text(), nullable=False),
        sa.Column("hosted", sa.Boolean(), nullable=False),
        sa.Column("errand", sa.Text(), nullable=False),
        sa.Column("runs_controller", sa.Boolean(), nullable=False),
        sa.Column("hardware", sa.Text(), nullable=False),
        sa.Column("provider_addresses", sa.Text(), nullable=False),
        sa.Column("password_hash", sa.Text(), nullable=True),
        sa.Column("hostname", sa.Text(), nullable=False),
        sa.Column("interfaces", sa.Text(), nullable=False),
        sa.CheckConstraint(
            "instance_id IS NULL OR token IS NOT NULL", name=op.f("ck_machines_instance_has_token")
        ),
        sa.ForeignKeyConstraint(
            ["model", "parent"],
            ["machines.model", "machines.id"],
            name=op.f("fk_machines_model_parent"),
        ),
        sa.ForeignKeyConstraint(
            ["model"], ["models.uuid"], name=op.f("fk_machines_model"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["site"], ["sites.name"], name=op.f("fk_machines_site")),
        sa.PrimaryKeyConstraint("model", "id", name=op.f("pk_machines")),
    )
    op.create_index(
        op.f("ix_machines_model_failed_id"), "machines", ["model", "failed", "id"], unique=False
    )
    op.create_index(
        op.f("ix_machines_model_life_id"), "machines", ["model", "life", "id"], unique=False
    )
    op.create_index(op.f("ix_machines_model_parent"), "machines", ["model", "parent"], unique=False)
    op.create_index(
        op.f("ix_machines_model_up_id"), "machines", ["model", "up", "id"], unique=False
    )
    op.create_table(
        "operations",
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("summary", sa.Text(), nullable=False),
        sa.Column("enqueued", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["model"], ["models.uuid"], name=op.f("fk_operations_model"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("model", "id", name=op.f("pk_operations")),
    )
    op.create_table(
        "relations",
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("since", sa.Double(), nullable=False),
        sa.Column("life", sa.Text(), nullable=False),
        sa.Column("mirrored", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["model"], ["models.uuid"], name=op.f("fk_relations_model"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("model", "id", name=op.f("pk_relations")),
        sa.UniqueConstraint("model", "key", name=op.f("uq_relations_model_key")),
    )
    op.create_table(
        "secrets",
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("created", sa.Double(), nullable=False),
        sa.Column("updated", sa.Double(), nullable=False),
        sa.Column("latest", sa.BigInteger(), nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("description", sa.Text(), nullable=False),
        sa.Column("rotation", sa.Text(), nullable=False),
        sa.Column("rotates", sa.Double(), nullable=True),
        sa.Column("rotation_notice", sa.BigInteger(), nullable=False),
        sa.Column("auto_prune", sa.Boolean(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["model"], ["models.uuid"], name=op.f("fk_secrets_model"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("model", "id", name=op.f("pk_secrets")),
    )
    op.create_index(
        op.f("ix_secrets_model_owner_label"), "secrets", ["model", "owner", "label"], unique=False
    )
    op.create_table(
        "spaces",
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("subnets", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["model"], ["models.uuid"], name=op.f("fk_spaces_model"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("model", "name", name=op.f("pk_spaces")),
    )
    op.create_table(
        "status_events",
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("entity", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.Column("since", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["model"], ["models.uuid"], name=op.f("fk_status_events_model"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("model", "id", name=op.f("pk_status_events")),
    )
    op.create_index(
        op.f("ix_status_events_model_entity_id"),
        "status_events",
        ["model", "entity", "id"],
        unique=False,
    )
    op.create_table(
        "storage",
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("pool", sa.Text(), nullable=False),
        sa.Column("size_mib", sa.BigInteger(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("at_rest", sa.Boolean(), nullable=False),
        sa.Column("fate", sa.Text(), nullable=False),
        sa.Column("unit", sa.Text(), nullable=True),
        sa.Column("wanted", sa.Boolean(), nullable=False),
        sa.Column("parked", sa.Boolean(), nullable=False),
        sa.Column("mount_point", sa.Text(), nullable=False),
        sa.Column("read_only", sa.Boolean(), nullable=False),
        sa.Column("location", sa.Text(), nullable=False),
        sa.Column("machine", sa.Text(), nullable=True),
        sa.Column("plug", sa.Text(), nullable=False),
        sa.Column("device", sa.Text(), nullable=False),
        sa.Column("unanswered", sa.BigInteger(), nullable=False),
        sa.Column("failed", sa.Boolean(), nullable=False),
        sa.Column("attempts", sa.BigInteger(), nullable=False),
        sa.Column("retry_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["model"], ["models.uuid"], name=op.f("fk_storage_model"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("model", "id", name=op.f("pk_storage")),
    )
    op.create_index(
        op.f("ix_storage_model_at_rest_id"), "storage", ["model", "at_rest", "id"], unique=False
    )
    op.create_index(op.f("ix_storage_model_failed"), "storage", ["model", "failed"], unique=False)
    op.create_index(op.f("ix_storage_model_machine"), "storage", ["model", "machine"], unique=False)
    op.create_index(op.f("ix_storage_model_unit"), "storage", ["model", "unit"], unique=False)
    op.create_table(
        "storage_pools",
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("provider", sa.Text(), nullable=False),
        sa.Column("attributes", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["model"], ["models.uuid"], name=op.f("fk_storage_pools_model"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("model", "name", name=op.f("pk_storage_pools")),
    )
    op.create_table(
        "applications",
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("charm", sa.Text(), nullable=False),
        sa.Column("base", sa.Text(), nullable=False),
        sa.Column("constraints", sa.Text(), nullable=False),
        sa.Column("settings", sa.Text(), nullable=False),
        sa.Column("since", sa.Double(), nullable=False),
        sa.Column("life", sa.Text(), nullable=False),
        sa.Column("leader", sa.Text(), nullable=True),
        sa.Column("leader_settings", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=True),
        sa.Column("workload_version", sa.Text(), nullable=False),
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("upgrades", sa.BigInteger(), nullable=False),
        sa.Column("force_upgrade", sa.Boolean(), nullable=False),
        sa.Column("trust", sa.Boolean(), nullable=False),
        sa.Column("bindings", sa.Text(), nullable=False),
        sa.Column("exposed", sa.Text(), nullable=False),
        sa.Column("annotations", sa.Text(), nullable=False),
        sa.Column("remote", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["model", "charm"],
            ["charms.model", "charms.url"],
            name=op.f("fk_applications_model_charm"),
        ),
        sa.ForeignKeyConstraint(
            ["model"], ["models.uuid"], name=op.f("fk_applications_model"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("model", "name", name=op.f("pk_applications")),
    )
    op.create_table(
        "heartbeats",
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("machine", sa.Text(), nullable=False),
        sa.Column("time", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["model", "machine"],
            ["machines.model", "machines.id"],
            name=op.f("fk_heartbeats_model_machine"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["model"], ["models.uuid"], name=op.f("fk_heartbeats_model"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("model", "machine", name=op.f("pk_heartbeats")),
    )
    op.create_index(op.f("ix_heartbeats_model_time"), "heartbeats", ["model", "time"], unique=False)
    op.create_table(
        "log_allowances",
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("machine", sa.Text(), nullable=False),
        sa.Column("records", sa.Double(), nullable=False),
        sa.Column("time", sa.Double(), nullable=False),
        sa.Column("warned", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["model", "machine"],
            ["machines.model", "machines.id"],
            name=op.f("fk_log_allowances_model_machine"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["model"], ["models.uuid"], name=op.f("fk_log_allowances_model"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("model", "machine", name=op.f("pk_log_allowances")),
    )
    op.create_table(
        "machine_keys",
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("machine", sa.Text(), nullable=False),
        sa.Column("host_keys", sa.Text(), nullable=False),
        sa.Column("admitted", sa.Text(), nullable=False),
        sa.Column("failure", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["model", "machine"],
            ["machines.model", "machines.id"],
            name=op.f("fk_machine_keys_model_machine"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["model"], ["models.uuid"], name=op.f("fk_machine_keys_model"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("model", "machine", name=op.f("pk_machine_keys")),
    )
    op.create_table(
        "mirror_marks",
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("relation", sa.BigInteger(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["model", "relation"],
            ["relations.model", "relations.id"],
            name=op.f("fk_mirror_marks_model_relation"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["model"], ["models.uuid"], name=op.f("fk_mirror_marks_model"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("model", "relation", name=op.f("pk_mirror_marks")),
    )
    op.create_table(
        "relation_members",
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("relation", sa.BigInteger(), nullable=False),
        sa.Column("unit", sa.Text(), nullable=False),
        sa.Column("application", sa.Text(), nullable=False),
        sa.Column("version", sa.BigInteger(), nullable=False),
        sa.Column("changed", sa.BigInteger(), nullable=False),
        sa.Column("data", sa.Text(), nullable=False),
        sa.Column("present", sa.Boolean(), nullable=False),
        sa.Column("departing", sa.Boolean(), nullable=False),
        sa.Column("principal", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["model", "relation"],
            ["relations.model", "relations.id"],
            name=op.f("fk_relation_members_model_relation"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["model"], ["models.uuid"], name=op.f("fk_relation_members_model"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("model", "relation", "unit", name=op.f("pk_relation_members")),
    )
    op.create_index(
        op.f("ix_relation_members_model_relation_application_principal_changed"),
        "relation_members",
        ["model", "relation", "application", "principal", "changed"],
        unique=False,
    )
    op.create_index(
        op.f("ix_relation_members_model_relation_present"),
        "relation_members",
        ["model", "relation", "present"],
        unique=False,
    )
    op.create_index(
        op.f("ix_relation_members_model_unit"), "relation_members", ["model", "unit"], unique=False
    )
    op.create_table(
        "secret_grants",
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("secret", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("relation", sa.BigInteger(), nullable=False),
        sa.Column("tracked", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["model", "secret"],
            ["secrets.model", "secrets.id"],
            name=op.f("fk_secret_grants_model_secret"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["model"], ["models.uuid"], name=op.f("fk_secret_grants_model"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint(
            "model", "secret", "subject", "relation", name=op.f("pk_secret_grants")
        ),
    )
    op.create_index(
        op.f("ix_secret_grants_model_relation"),
        "secret_grants",
        ["model", "relation"],
        unique=False,
    )
    op.create_index(
        op.f("ix_secret_grants_model_subject"), "secret_grants", ["model", "subject"], unique=False
    )
    op.create_table(
        "secret_revisions",
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("secret", sa.Text(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.Column("created", sa.Double(), nullable=False),
        sa.Column("expires", sa.Double(), nullable=True),
        sa.Column("remind_at", sa.Double(), nullable=True),
        sa.Column("expiry_notice", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["model", "secret"],
            ["secrets.model", "secrets.id"],
            name=op.f("fk_secret_revisions_model_secret"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["model"], ["models.uuid"], name=op.f("fk_secret_revisions_model"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("model", "secret", "number", name=op.f("pk_secret_revisions")),
    )
    op.create_table(
        "tasks",
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("operation", sa.BigInteger(), nullable=False),
        sa.Column("receiver", sa.Text(), nullable=False),
        sa.Column("machine", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("parameters", sa.Text(), nullable=False),
        sa.Column("parallel", sa.Boolean(), nullable=False),
        sa.Column("execution_group", sa.Text(), nullable=False),
        sa.Column("enqueued", sa.Double(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("started", sa.Double(), nullable=True),
        sa.Column("completed", sa.Double(), nullable=True),
        sa.Column("message", sa.Text(), nullable=False),
        sa.Column("results", sa.Text(), nullable=False),
        sa.Column("log", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["model", "operation"],
            ["operations.model", "operations.id"],
            name=op.f("fk_tasks_model_operation"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["model"], ["models.uuid"], name=op.f("fk_tasks_model"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("model", "id", name=op.f("pk_tasks")),
    )
    op.create_index(
        op.f("ix_tasks_model_machine_status"), "tasks", ["model", "machine", "status"], unique=False
    )
    op.create_index(op.f("ix_tasks_model_operation"), "tasks", ["model", "operation"], unique=False)
    op.create_table(
        "consumers",
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("relation", sa.BigInteger(), nullable=False),
        sa.Column("offer", sa.BigInteger(), nullable=False),
        sa.Column("user", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["model", "name"],
            ["applications.model", "applications.name"],
            name=op.f("fk_consumers_model_name"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["model"], ["models.uuid"], name=op.f("fk_consumers_model"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("model", "name", name=op.f("pk_consumers")),
    )
    op.create_index(op.f("ix_consumers_model_offer"), "consumers", ["model", "offer"], unique=False)
    op.create_table(
        "offers",
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("serial", sa.BigInteger(), nullable=False),
        sa.Column("application", sa.Text(), nullable=False),
        sa.Column("endpoints", sa.Text(), nullable=False),
        sa.Column("users", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["model", "application"],
            ["applications.model", "applications.name"],
            name=op.f("fk_offers_model_application"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["model"], ["models.uuid"], name=op.f("fk_offers_model"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("model", "name", name=op.f("pk_offers")),
    )
    op.create_table(
        "relation_sides",
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("relation", sa.BigInteger(), nullable=False),
        sa.Column("application", sa.Text(), nullable=False),
        sa.Column("endpoint", sa.Text(), nullable=False),
        sa.Column("remote", sa.Text(), nullable=False),
        sa.Column("version", sa.BigInteger(), nullable=False),
        sa.Column("data", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["model", "application"],
            ["applications.model", "applications.name"],
            name=op.f("fk_relation_sides_model_application"),
        ),
        sa.ForeignKeyConstraint(
            ["model", "relation"],
            ["relations.model", "relations.id"],
            name=op.f("fk_relation_sides_model_relation"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["model"], ["models.uuid"], name=op.f("fk_relation_sides_model"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("model", "relation", "application", name=op.f("pk_relation_sides")),
    )
    op.create_index(
        op.f("ix_relation_sides_model_application"),
        "relation_sides",
        ["model", "application"],
        unique=False,
    )
    op.create_table(
        "resources",
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("application", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("since", sa.Double(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=True),
        sa.ForeignKeyConstraint(["digest"], ["blobs.digest"], name=op.f("fk_resources_digest")),
        sa.ForeignKeyConstraint(
            ["model", "application"],
            ["applications.model", "applications.name"],
            name=op.f("fk_resources_model_application"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["model"], ["models.uuid"], name=op.f("fk_resources_model"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("model", "application", "name", name=op.f("pk_resources")),
    )
    op.create_table(
        "saas",
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("offer", sa.BigInteger(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("user", sa.Text(), nullable=False),
        sa.Column("refusal", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["model", "name"],
            ["applications.model", "applications.name"],
            name=op.f("fk_saas_model_name"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["model"], ["models.uuid"], name=op.f("fk_saas_model"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("model", "name", name=op.f("pk_saas")),
    )
    op.create_table(
        "storage_directives",
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("application", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("given", sa.Text(), nullable=False),
        sa.Column("resolved", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["model", "application"],
            ["applications.model", "applications.name"],
            name=op.f("fk_storage_directives_model_application"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["model"], ["models.uuid"], name=op.f("fk_storage_directives_model"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("model", "application", "name", name=op.f("pk_storage_directives")),
    )
    op.create_table(
        "units",
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("application", sa.Text(), nullable=False),
        sa.Column("machine", sa.Text(), nullable=False),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("created", sa.BigInteger(), nullable=False),
        sa.Column("due", sa.BigInteger(), nullable=False),
        sa.Column("settled", sa.BigInteger(), nullable=False),
        sa.Column("principal", sa.Text(), nullable=True),
        sa.Column("charm", sa.Text(), nullable=False),
        sa.Column("life", sa.Text(), nullable=False),
        sa.Column("finished", sa.Boolean(), nullable=False),
        sa.Column("force_at", sa.Double(), nullable=True),
        sa.Column("started", sa.Boolean(), nullable=False),
        sa.Column("workload", sa.Text(), nullable=True),
        sa.Column("workload_version", sa.Text(), nullable=False),
        sa.Column("failure", sa.Text(), nullable=True),
        sa.Column("resolved", sa.BigInteger(), nullable=False),
        sa.Column("resolved_with_retry", sa.Boolean(), nullable=False),
        sa.Column("sequence", sa.BigInteger(), nullable=False),
        sa.Column("ports", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["model", "application"],
            ["applications.model", "applications.name"],
            name=op.f("fk_units_model_application"),
        ),
        sa.ForeignKeyConstraint(
            ["model", "machine"],
            ["machines.model", "machines.id"],
            name=op.f("fk_units_model_machine"),
        ),
        sa.ForeignKeyConstraint(
            ["model", "principal"],
            ["units.model", "units.name"],
            name=op.f("fk_units_model_principal"),
        ),
        sa.ForeignKeyConstraint(
            ["model"], ["models.uuid"], name=op.f("fk_units_model"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("model", "name", name=op.f("pk_units")),
    )
    op.create_index(
        "ix_units_dying",
        "units",
        ["model", "name"],
        unique=False,
        sqlite_where=sa.text("life = 'dying'"),
        postgresql_where=sa.text("life = 'dying'"),
    )
    op.create_index(
        "ix_units_failed",
        "units",
        ["model", "name"],
        unique=False,
        sqlite_where=sa.text("failure IS NOT NULL"),
        postgresql_where=sa.text("failure IS NOT NULL"),
    )
    op.create_index(
        op.f("ix_units_model_application"), "units", ["model", "application"], unique=False
    )
    op.create_index(op.f("ix_units_model_machine"), "units", ["model", "machine"], unique=False)
    op.create_index(
        op.f("ix_units_model_principal_application"),
        "units",
        ["model", "principal", "application"],
        unique=False,
    )
    op.create_index(
        "ix_units_unsettled",
        "units",
        ["model", "name"],
        unique=False,
        sqlite_where=sa.text("settled < due"),
        postgresql_where=sa.text("settled < due"),
    )
    op.create_table(
        "secret_consumers",
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("secret", sa.Text(), nullable=False),
        sa.Column("unit", sa.Text(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["model", "secret"],
            ["secrets.model", "secrets.id"],
            name=op.f("fk_secret_consumers_model_secret"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["model", "unit"],
            ["units.model", "units.name"],
            name=op.f("fk_secret_consumers_model_unit"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["model"], ["models.uuid"], name=op.f("fk_secret_consumers_model"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("model", "secret", "unit", name=op.f("pk_secret_consumers")),
    )
    op.create_index(
        op.f("ix_secret_consumers_model_unit"), "secret_consumers", ["model", "unit"], unique=False
    )
    op.create_table(
        "unit_states",
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("unit", sa.Text(), nullable=False),
        sa.Column("data", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["model", "unit"],
            ["units.model", "units.name"],
            name=op.f("fk_unit_states_model_unit"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["model"], ["models.uuid"], name=op.f("fk_unit_states_model"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("model", "unit", name=op.f("pk_unit_states")),
    )
