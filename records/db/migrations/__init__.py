"""Migrations that need Python as well as SQL. `records.db.schema` lists them in order. Released ones never change."""
