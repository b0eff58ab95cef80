"""Walks two circuits together, and keeps the pairs of nodes whose supports meet."""
