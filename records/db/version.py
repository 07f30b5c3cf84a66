"""The application id and schema version of an arena database. `records.db.schema` has the migrations."""

APPLICATION_ID = 0x50617468
"""The value of `PRAGMA application_id`."""
VERSION = 16
"""The schema version, which equals the number of migrations. It is stored in `PRAGMA user_version`."""
MIGRATION_SET = "pathogen-arena"
"""The name under which sqlite-utils records the applied migrations in the table `_sqlite_migrations`."""
