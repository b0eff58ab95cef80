"""Bounds on L1 for any two circuits, by cutting space into boxes."""
