"""From articles and reads to the model tables. Each build runs under a `leases.Lease`."""
