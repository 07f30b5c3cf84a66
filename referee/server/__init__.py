"""The referee process: the bus protocol, the judge that answers it, and the private channel to the scheduler."""
