"""KL, entropy, Hellinger, Jensen-Shannon and squared L2: exact where the structure allows, or else sampled."""
