"""Moving data between databases: backups, copying rows, and the identities by which duplicates are recognised."""
