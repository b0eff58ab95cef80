"""`pcdist serve`: the supervisor and the private Redis."""
