"""The SQLite database: opening it, its schema, and one module of queries for each kind of stored thing."""
