"""Protecting a database from a write-ahead log (WAL) that belongs to another file."""
