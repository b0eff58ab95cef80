"""Exact L1 by enumerating the common grid."""
