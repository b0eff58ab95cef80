"""Redis: circuits, datasets, job records, leases and caches."""
