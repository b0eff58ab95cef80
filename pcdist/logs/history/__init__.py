"""Whether a run is further from the healthy runs than they are from each other."""
