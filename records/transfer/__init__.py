"""Moving data between databases: backups, copying rows, and the identities that are used to detect duplicates."""
