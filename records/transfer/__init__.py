"""Moving data between databases: backups, copying rows, and the identifiers by which duplicates are detected."""
