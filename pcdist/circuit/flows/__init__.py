"""Log-likelihoods of discrete circuits, 64 rows to a word."""
