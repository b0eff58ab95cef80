"""L1 by sampling."""
